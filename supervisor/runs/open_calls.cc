#include "supervisor/runs/open_calls.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json_text.h"

namespace splox {

void OpenCalls::Note(std::string_view event) {
  if (MemberText(event, "type") != R"("message")") return;
  const std::string_view role = MemberText(event, "role");
  if (role == R"("tool")") {
    const std::string id = ParseJson(MemberText(event, "id"));
    std::erase_if(calls_, [&](const Call& call) { return call.id == id; });
  } else if (role == R"("assistant")") {
    calls_.clear();
    for (const std::string_view call : ElementTexts(MemberText(event, "calls"))) {
      calls_.push_back({ParseJson(MemberText(call, "id")), ParseJson(MemberText(call, "name"))});
    }
  }
}

std::string OpenCalls::Begin(const std::string& tool) {
  for (Call& call : calls_) {
    if (call.tool == tool && !std::exchange(call.begun, true)) return call.id;
  }
  return "";
}

std::string OpenCalls::Current() const {
  if (std::ranges::count(calls_, true, &Call::begun) != 1) return "";
  return std::ranges::find(calls_, true, &Call::begun)->id;
}

}  // namespace splox

#include "supervisor/runs/open_calls.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json_text.h"
#include "rpc/run_event.h"

namespace splox {

void OpenCalls::Note(std::string_view json) {
  const rpc::EventView event(json);
  if (event.type() != rpc::EventType::kMessage) return;
  const rpc::MessageRole role = event.role();
  if (role == rpc::MessageRole::kTool) {
    const std::string id = ParseJson(event.call_id_json());
    std::erase_if(calls_, [&](const Call& call) { return call.id == id; });
  } else if (role == rpc::MessageRole::kAssistant) {
    calls_.clear();
    for (const std::string_view call : ElementTexts(event.calls_json())) {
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

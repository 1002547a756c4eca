#include "loop/history.h"

#include <algorithm>

#include "loop/json.h"

namespace splox::loop {
namespace {

size_t CharacterStart(const std::string& text, size_t at) {
  while (at > 0 && (text[at] & 0xc0) == 0x80) --at;
  return at;
}

std::string KeepBothEnds(std::string text) {
  if (text.size() <= kMaxResultBytes) return text;
  const size_t from = CharacterStart(text, kMaxResultBytes / 2);
  const size_t size = CharacterStart(text, text.size() - kMaxResultBytes / 2) - from;
  return text.substr(0, from) + "\n[" + std::to_string(size) + " bytes omitted]\n" +
         text.substr(from + size);
}

std::string ReadableText(const ToolResult& result) {
  if (!result.ok()) return "Error (" + result.error_kind + "): " + result.error_message;
  // Some servers refuse a message without content, so the empty string keeps its quotes.
  const bool bare = result.value.starts_with('"') && result.value != "\"\"";
  return bare ? ParseJson(result.value).get<std::string>() : result.value;
}

Message Interrupted(const Call& call) {
  return ResultMessage(
      call.id, {.error_kind = "interrupted",
                .error_message = "The run ended before this call returned. It may have done all, "
                                 "part or none of its work, and it was not run again."});
}

}  // namespace

Message ResultMessage(std::string call_id, const ToolResult& result) {
  return {.role = Message::Role::kTool,
          .text = KeepBothEnds(ReadableText(result)),
          .call_id = std::move(call_id)};
}

std::vector<Message> RepairHistory(std::vector<Message> stored) {
  const auto is_result = [](const Message& m) { return m.role == Message::Role::kTool; };
  std::vector<Message> repaired;
  for (auto step = stored.begin(); step != stored.end(); ++step) {
    if (is_result(*step)) continue;
    const auto results_end = std::find_if_not(step + 1, stored.end(), is_result);
    repaired.push_back(*step);
    for (const Call& call : step->calls) {
      const auto result = std::ranges::find(step + 1, results_end, call.id, &Message::call_id);
      repaired.push_back(result == results_end ? Interrupted(call) : std::move(*result));
    }
  }
  return repaired;
}

}  // namespace splox::loop

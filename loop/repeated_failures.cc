#include "loop/repeated_failures.h"

#include "base/json_members.h"
#include "loop/json.h"

namespace splox::loop {
namespace {

// Returns what the call gave, without what differs every time, or empty text if it did not fail.
std::string DescribeFailure(const Call& call, const ToolResult& result) {
  if (!result.ok()) return result.error_kind + " " + result.error_message;
  if (!call.name.starts_with("compute_")) return "";
  const std::string_view code = MemberText(result.value, "exit_code");
  const bool has_failed = (!code.empty() && code != "0" && code != "null") ||
                          MemberText(result.value, "error").starts_with('"');
  if (!has_failed) return "";
  std::string value = result.value;
  for (const char* key : {"duration_ms", "restarted"}) ReplaceMember(value, key, "0");
  // A traceback of compute_python numbers each call's code, so only its last line is compared.
  if (const std::string_view error = MemberText(result.value, "error"); error.starts_with('"')) {
    const std::string traceback = ParseJson(error).get<std::string>();
    const size_t line = traceback.rfind('\n', traceback.find_last_not_of('\n')) + 1;
    ReplaceMember(value, "error", DumpJson(traceback.substr(line)));
  }
  return value;
}

}  // namespace

void RepeatedFailures::Note(const Call& call, ToolResult& result) {
  const std::string outcome = DescribeFailure(call, result);
  if (outcome.empty() && by_call_.empty()) return;
  const std::hash<std::string> hash;
  const size_t key = hash(call.name + " " + call.arguments);
  if (outcome.empty()) {
    by_call_.erase(key);
    return;
  }
  Failure& failure = by_call_[key];
  if (failure.outcome != hash(outcome)) failure = {hash(outcome)};
  if (++failure.count == 1) return;
  const std::string note = "[From the node] This exact call has now failed " +
                           std::to_string(failure.count) +
                           " times in the same way. Unless you are waiting for something, change "
                           "the call or its cause, or tell the user what is in the way.";
  result.shown = WithMember(result.shown.empty() ? "{}" : result.shown, "note", DumpJson(note));
}

}  // namespace splox::loop

#include "supervisor/tools/time_limit.h"

#include <nlohmann/json.hpp>

namespace splox {
namespace {

constexpr int kUsualWaitSeconds = 120;

std::string EndedAtLimit(double seconds) {
  return kj::str("the call was ended at its time limit of ", seconds,
                 " s. It may have done all, part or none of its work.")
      .cStr();
}

}  // namespace

kj::Promise<ToolResult> WithinLimit(Run& run, double seconds, kj::Promise<ToolResult> call) {
  jail::Jail& jail = run.sandbox().jail();
  auto due = jail.AfterRunning(seconds).Promise().attach(kj::addRef(jail));
  return call.exclusiveJoin(due.then(
      [seconds] { return ToolResult::Error(error_kind::kTimeout, EndedAtLimit(seconds)); }));
}

void FillWait(Json& arguments) {
  const auto wait = arguments.find("timeout_seconds");
  if (wait == arguments.end() || !wait->is_null()) return;
  const Json& timeout = arguments.at("timeout");
  *wait = timeout.is_null() ? Json(kUsualWaitSeconds) : timeout;
}

bool LowerTimeout(Json& arguments, double seconds) {
  const auto timeout = arguments.find("timeout");
  if (timeout == arguments.end() || arguments.value("background", false)) return false;
  if (!timeout->is_null() && *timeout < seconds) return false;
  // On another machine the wait is a deadline too.
  const bool is_remote = arguments.value("target", "").starts_with("ssh:");
  if (is_remote && arguments.value("timeout_seconds", seconds) < seconds) return false;
  arguments["timeout"] = seconds;
  return true;
}

ToolResult ReportLimit(ToolResult result, double seconds) {
  if (!result.ok() || MemberWord(result.text, "status") != "timeout") return result;
  const Json value = ParseJson(result.text);
  // A result without output describes a job, which had a limit of its own.
  if (!value.contains("stdout")) return result;
  std::string message = EndedAtLimit(seconds);
  for (const char* stream : {"stdout", "stderr"}) {
    const std::string text = value.value(stream, "");
    if (!text.empty()) message.append("\nIts ").append(stream).append(" so far:\n").append(text);
  }
  return ToolResult::Error(error_kind::kTimeout, std::move(message));
}

}  // namespace splox

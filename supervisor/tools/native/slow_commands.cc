#include "supervisor/tools/native/slow_commands.h"

#include <nlohmann/json.hpp>

#include "jail/host/limit_watch.h"
#include "supervisor/tools/native/worker_tool.h"

namespace splox {
namespace {

constexpr double kEndlessWaitSeconds = 1e8;

Json WithVerdict(Json result) {
  const Json success = result.at("exit_code").is_null() ? Json() : Json(result["exit_code"] == 0);
  const std::string cause = CauseOf(result.at("status").get<std::string>(), success == true);
  result["success"] = success;
  result["cause"] = cause;
  return result;
}

// The result is empty if the run has already learnt of the command's end through compute_job.
Task<std::string> AwaitSlowResult(Run& run, std::string job) {
  const Json question{{"job", job}, {"action", "result"}};
  const ToolResult answer =
      co_await CallInWorker(run, "compute_job", question, std::vector<Fd>(), kEndlessWaitSeconds);
  if (!answer.ok()) {
    Fail(jail::JoinMessages("the node lost sight of the command: " + answer.text,
                            "ask compute_job how it stands."));
  }
  co_return answer.text == "null" ? "" : Dump(WithVerdict(ParseJson(answer.text)));
}

void ExpectSlowResult(Run& run, const std::string& job, const Json& arguments) {
  run.inbox().Expect(job, AwaitSlowResult(run, job), "compute_exec", Dump(arguments));
}

// The command may have ended, and its result arrived, while the model was writing its call.
void DropSlowResult(Inbox& inbox, const std::string& job) {
  for (LateResult& late : inbox.TakeResults()) {
    if (late.operation == job) continue;
    inbox.Expect(std::move(late.operation), std::move(late.result), std::move(late.tool),
                 std::move(late.arguments));
  }
}

// Its own result is always empty.
Task<std::string> ExpectOwedResults(Run& run) {
  const Json question{{"action", "owed"}};
  const ToolResult owed = co_await CallInWorker(run, "compute_job", question);
  if (!owed.ok()) co_return "";
  for (const Json& job : ParseJson(owed.text)) {
    const Json arguments{{"command", job.at("command")}};
    ExpectSlowResult(run, job.at("job").get<std::string>(), arguments);
  }
  co_return "";
}

}  // namespace

std::string CauseOf(std::string_view status, bool succeeded) {
  if (status == "exited") return succeeded ? "ok" : "nonzero_exit";
  return status == "signaled" ? "signal" : std::string(status);
}

ToolResult ReportSlowCommand(Run& run, const ToolResult& answer, const Json& arguments) {
  if (!answer.ok()) return answer;
  Json result = WithVerdict(ParseJson(answer.text));
  const std::string job = result.at("operation_id");
  const bool has_model = run.events() != nullptr && !run.ended();
  if (has_model) ExpectSlowResult(run, job, arguments);
  result["message"] =
      std::string("The command is still running. ") +
      (has_model ? "Its result will arrive as a message, so there is no need to poll. " : "") +
      "compute_job with job=" + EncodeJsonString(job) +
      " reads its output, waits for it or kills it.";
  return ToolResult::Value(Dump(result));
}

Task<ToolResult> ComputeJob(Run& run, const Json& arguments) {
  const ToolResult result = co_await CallInWorker(run, "compute_job", arguments);
  const bool is_about_one = result.ok() && arguments["action"] != "list";
  if (is_about_one && MemberText(result.text, "exit_code") != "null")
    DropSlowResult(run.inbox(), arguments["job"].get<std::string>());
  co_return result;
}

void ExpectSlowCommandsAgain(Run& run) {
  run.inbox().Expect("earlier commands", ExpectOwedResults(run));
}

Task<void> KillSlowCommands(std::shared_ptr<Run> run) {
  const Json question{{"action", "owed"}};
  const ToolResult owed = co_await CallInWorker(*run, "compute_job", question);
  if (!owed.ok()) Fail(owed.text);
  const Json jobs = ParseJson(owed.text);
  for (const Json& job : jobs) {
    const Json order{{"job", job.at("job")},
                     {"action", "kill"},
                     {"signal", "KILL"},
                     {"offset", nullptr},
                     {"timeout", 10}};
    co_await CallInWorker(*run, "compute_job", order);
  }
}

}  // namespace splox

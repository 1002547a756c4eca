#include "supervisor/tools/native/compute_exec.h"

#include <chrono>
#include <nlohmann/json.hpp>

#include "jail/host/command.h"
#include "jail/protocol/layout.h"
#include "jail/protocol/tools_version.h"
#include "supervisor/tools/native/slow_commands.h"
#include "supervisor/tools/native/worker_tool.h"

namespace splox {
namespace {

using Kind = jail::Outcome::Kind;

constexpr size_t kMostInputBytes = 16 << 20;

const std::map<Kind, const char*> kStatuses = {{Kind::kExited, "exited"},
                                               {Kind::kSignaled, "signaled"},
                                               {Kind::kTimeout, "timeout"},
                                               {Kind::kOutOfMemory, "oom"}};

std::optional<std::string> FindExecProblem(const jail::Exec& exec) {
  if (exec.script().size() > jail::kMaxScriptBytes) {
    return "the command is longer than 1 MiB. Pass long text as stdin, or write it to a file.";
  }
  if (exec.input().size() > kMostInputBytes) return "stdin is longer than 16 MiB.";
  if (exec.script().find('\0') != std::string::npos || exec.cwd().find('\0') != std::string::npos) {
    return "a command or directory cannot hold a NUL. Pass such bytes as stdin.";
  }
  return std::nullopt;
}

std::optional<std::string> FindServiceProblem(const jail::Jail& jail, const Json& arguments) {
  if (arguments["background"] != true) return "restart makes a service, and needs background.";
  if (!arguments["stdin"].is_null() || !arguments["timeout"].is_null())
    return "a service takes neither stdin nor a timeout.";
  if (jail.facts().tools_version() >= jail::kVersionWithAccounts) return std::nullopt;
  return "this sandbox was started by an older node, which has no services. Stop and start it.";
}

// The result of a command that has ended within its call.
ToolResult Report(const jail::Outcome& outcome, std::chrono::steady_clock::duration duration) {
  if (outcome.kind == Kind::kNotStarted)
    return ToolResult::Error(error_kind::kFailed, outcome.message);
  if (outcome.kind == Kind::kLost) return ToolResult::Error(error_kind::kCrashed, outcome.message);
  const char* status = kStatuses.at(outcome.kind);
  std::string result =
      ObjectText({{"success", outcome.code == 0 ? "true" : "false"},
                  {"exit_code", std::to_string(outcome.code)},
                  {"stdout", EncodeJsonString(outcome.out)},
                  {"stderr", EncodeJsonString(outcome.err)},
                  {"duration_ms", std::to_string(duration / std::chrono::milliseconds(1))},
                  {"cause", EncodeJsonString(CauseOf(status, outcome.code == 0))},
                  {"status", EncodeJsonString(status)},
                  {"omitted_bytes", std::to_string(outcome.omitted_bytes)}});
  if (!outcome.message.empty())
    result = WithMember(result, "message", EncodeJsonString(outcome.message));
  return ToolResult::Value(std::move(result));
}

}  // namespace

Task<ToolResult> ComputeExec(Run& run, const Json& arguments, jail::OutputHandler on_output) {
  const Json &cwd = arguments["cwd"], &env = arguments["env"], &input = arguments["stdin"];
  Variables variables = env.is_null() ? Variables() : env.get<Variables>();
  variables["SPLOX_RUN_TOKEN"] = run.token();
  jail::Exec exec = run.sandbox().environment().PrepareCommand(
      arguments["user"] == "root" ? "root" : "", cwd.is_null() ? "" : cwd.get<std::string>(),
      variables);
  exec.set_script(arguments["command"].get<std::string>());
  exec.set_capture_bytes(jail::kKeptOutputBytes);
  if (!input.is_null()) exec.set_input(input.get<std::string>());
  for (const auto& problem : {FindExecProblem(exec), FindProblem(variables)}) {
    if (problem) co_return ToolResult::Error(error_kind::kInvalidArguments, *problem);
  }

  if (arguments["restart"] == true) {
    if (const auto problem = FindServiceProblem(run.sandbox().jail(), arguments))
      co_return ToolResult::Error(error_kind::kInvalidArguments, *problem);
  }
  if (arguments["background"] == true)
    co_return co_await CallInWorker(run, "compute_exec", arguments);

  const auto began = std::chrono::steady_clock::now();
  exec.set_reports_output(on_output != nullptr);
  jail::Command command(run.sandbox().jail(), std::move(exec));
  command.on_output = std::move(on_output);
  const Json &timeout = arguments["timeout"], &patience = arguments["timeout_seconds"];
  const bool may_go_on = timeout.is_null() || timeout > patience;
  if (may_go_on) {
    command.keep_as_job = [&run, &arguments] {
      jail::ToolCall call;
      call.set_arguments(Dump(
          {{"timeout", arguments["timeout"]}, {"timeout_seconds", arguments["timeout_seconds"]}}));
      call.set_run(run.id());
      return call;
    };
  }
  const double seconds = may_go_on ? patience : timeout;
  const jail::Outcome outcome = co_await command.Wait(seconds);
  if (outcome.kind == Kind::kAnswered)
    co_return ReportSlowCommand(run, ResultOfAnswer(outcome), arguments);
  co_return Report(outcome, std::chrono::steady_clock::now() - began);
}

}  // namespace splox

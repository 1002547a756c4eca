#include "supervisor/tools/native/worker_tool.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/descriptors.h"
#include "jail/host/command.h"
#include "jail/protocol/tools_version.h"
#include "supervisor/sandboxes/commands/environment.h"
#include "supervisor/tools/arguments.h"

namespace splox {
namespace {

using Kind = jail::Outcome::Kind;

// The tools whose arguments have changed with the current jail::kToolsVersion.
constexpr std::string_view kChangedTools[] = {"compute_edit", "compute_grep", "compute_read_file",
                                              "compute_shell"};

// A program in a terminal may ask questions, but a pager would only hide its output.
const Variables kForTerminals = {{"TERM", "xterm"}, {"PAGER", "cat"}, {"GIT_PAGER", "cat"}};

std::vector<std::string> EnvironmentOfCall(Run& run, const Json& arguments) {
  Variables shared = run.sandbox().variables();
  const bool opens_terminal = arguments.value("op", Json()) == "open";
  if (opens_terminal) shared.insert(kForTerminals.begin(), kForTerminals.end());
  return Environment(arguments.value("user", "") == "root", shared,
                     {{"SPLOX_RUN_TOKEN", run.token()}}, opens_terminal);
}

jail::ToolCall MakeToolCall(std::string name, std::vector<std::string> env) {
  jail::ToolCall call;
  call.set_name(std::move(name));
  for (std::string& entry : env) call.add_env(std::move(entry));
  return call;
}

Task<ToolResult> AskWorker(jail::Jail& jail, jail::ToolCall call, double seconds,
                           std::vector<Fd> attached) {
  if (jail.facts().tools_version() < jail::kToolsVersion &&
      std::ranges::count(kChangedTools, call.name()) > 0) {
    co_return ToolResult::Error(error_kind::kFailed,
                                "this sandbox was started by an older node, whose " + call.name() +
                                    " takes other arguments. Stop and start the sandbox.");
  }
  jail::Command command(jail, std::move(call), std::move(attached));
  jail::Outcome outcome = co_await command.Wait(seconds);
  const size_t bytes = outcome.answer.result().size();
  auto read = [outcome = std::move(outcome)] { return ResultOfAnswer(outcome); };
  co_return co_await jail.loop().ComputeBySize<ToolResult>(bytes, std::move(read));
}

// For arguments whose text takes long to write. `call` has all else.
Task<ToolResult> AskWorkerWithLarge(Run& run, jail::ToolCall call, const Json& arguments,
                                    double seconds, std::vector<Fd> attached) {
  auto write = [arguments] { return Dump(arguments); };
  std::string text =
      co_await run.site().loop.ComputeOnThread<std::string>(std::move(write), WorkKind::kParsing);
  call.set_arguments(std::move(text));
  co_return co_await AskWorker(run.sandbox().jail(), std::move(call), seconds, std::move(attached));
}

}  // namespace

ToolResult ResultOfAnswer(const jail::Outcome& outcome) {
  const jail::ToolAnswer& answer = outcome.answer;
  if (answer.has_failure()) return ToolResult::Error(error_kind::kFailed, answer.failure());
  if (answer.has_invalid_arguments()) {
    return ToolResult::Error(error_kind::kInvalidArguments, answer.invalid_arguments());
  }
  if (!answer.has_result()) {
    const char* kind = outcome.kind == Kind::kTimeout      ? error_kind::kTimeout
                       : outcome.kind == Kind::kNotStarted ? error_kind::kFailed
                                                           : error_kind::kCrashed;
    return ToolResult::Error(kind, outcome.message);
  }
  CheckJson(answer.result());
  if (outcome.message.empty()) return ToolResult::Value(answer.result());
  Json result = ParseJson(answer.result());
  if (outcome.kind == Kind::kOutOfMemory) result["status"] = "oom";
  result["message"] = jail::JoinMessages(result.value("message", ""), outcome.message);
  return ToolResult::Value(Dump(result));
}

Task<ToolResult> CallInWorker(Run& run, std::string name, const Json& arguments,
                              std::vector<Fd> attached, double seconds) {
  if (seconds == 0) seconds = run.site().config.tool_timeout;
  if (const Json own = arguments.value("timeout", Json()); own.is_number())
    seconds += own.get<double>();
  jail::ToolCall call = MakeToolCall(std::move(name), EnvironmentOfCall(run, arguments));
  call.set_run(run.id());
  if (IsLongerThan(arguments, kMostBytesParsedOnLoop)) {
    return AskWorkerWithLarge(run, std::move(call), arguments, seconds, std::move(attached));
  }
  call.set_arguments(Dump(arguments));
  return AskWorker(run.sandbox().jail(), std::move(call), seconds, std::move(attached));
}

Task<ToolResult> CallInWorker(jail::Jail& jail, std::vector<std::string> env, double seconds,
                              std::string name, const Json& arguments, std::vector<Fd> attached) {
  jail::ToolCall call = MakeToolCall(std::move(name), std::move(env));
  call.set_arguments(Dump(arguments));
  return AskWorker(jail, std::move(call), seconds, std::move(attached));
}

Task<std::string> PipeWorkers(WorkerCall from, WorkerCall to) {
  const auto start = [](const WorkerCall& call, Fd end) {
    std::vector<Fd> attached;
    attached.push_back(std::move(end));
    return CallInWorker(call.sandbox.jail(), Environment(false, {}, {}), 0, call.name,
                        ParseJson(call.arguments), std::move(attached))
        .Promise()
        .eagerlyEvaluate(nullptr);
  };
  Pipe pipe = MakePipe();
  auto sending = start(from, std::move(pipe.write)), receiving = start(to, std::move(pipe.read));
  const ToolResult sent = co_await sending;
  const ToolResult received = co_await receiving;
  // When one fails, the other only finds the pipe closed.
  const bool was_cut_off = sent.text.ends_with(strerror(EPIPE));
  if (!sent.ok() && (received.ok() || !was_cut_off)) Fail(sent.text);
  if (!received.ok()) Fail(received.text);
  co_return received.text;
}

}  // namespace splox

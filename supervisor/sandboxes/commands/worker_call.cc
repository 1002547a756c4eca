#include "supervisor/sandboxes/commands/worker_call.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "jail/protocol/tools_version.h"
#include "supervisor/sandboxes/commands/environment.h"

namespace splox {
namespace {

using Kind = jail::Outcome::Kind;

// The tools whose arguments have changed with jail::kVersionWithSploxTools.
constexpr std::string_view kChangedTools[] = {"compute_edit", "compute_grep", "compute_read_file",
                                              "compute_shell"};

}  // namespace

Task<ToolResult> CallInWorker(jail::Jail& jail, std::vector<std::string> env, double seconds,
                              std::string name, const Json& arguments, std::vector<Fd> attached) {
  jail::ToolCall call = MakeToolCall(std::move(name), std::move(env));
  call.set_arguments(Dump(arguments));
  return AskWorker(jail, std::move(call), seconds, std::move(attached));
}

jail::ToolCall MakeToolCall(std::string name, std::vector<std::string> env) {
  jail::ToolCall call;
  call.set_name(std::move(name));
  for (std::string& entry : env) call.add_env(std::move(entry));
  return call;
}

Task<ToolResult> AskWorker(jail::Jail& jail, jail::ToolCall call, double seconds,
                           std::vector<Fd> attached, jail::OutputHandler on_output) {
  if (jail.facts().tools_version() < jail::kVersionWithSploxTools &&
      std::ranges::count(kChangedTools, call.name()) > 0) {
    co_return ToolResult::Error(error_kind::kFailed,
                                "this sandbox was started by an older node, whose " + call.name() +
                                    " takes other arguments. Stop and start the sandbox.");
  }
  call.set_reports_output(on_output != nullptr);
  jail::Command command(jail, std::move(call), std::move(attached));
  command.on_output = std::move(on_output);
  jail::Outcome outcome = co_await command.Wait(seconds);
  const size_t bytes = outcome.answer.result().size();
  auto read = [outcome = std::move(outcome)] { return ResultOfAnswer(outcome); };
  co_return co_await jail.loop().ComputeBySize<ToolResult>(bytes, std::move(read));
}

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

Task<std::string> PipeWorkers(WorkerCall from, WorkerCall to) {
  const auto start = [](const WorkerCall& call, Fd end) {
    std::vector<Fd> attached;
    attached.push_back(std::move(end));
    return CallInWorker(call.sandbox.jail(), Environment(call.sandbox.spec().login, {}, {}), 0,
                        call.name, ParseJson(call.arguments), std::move(attached))
        .Promise()
        .eagerlyEvaluate(nullptr);
  };
  Pipe pipe = MakePipe();
  auto sending = start(from, std::move(pipe.write)), receiving = start(to, std::move(pipe.read));
  const ToolResult sent = co_await sending;
  const ToolResult received = co_await receiving;
  // When one worker fails, the other only finds the pipe closed, so report the original failure.
  const bool was_cut_off = sent.text.ends_with(strerror(EPIPE));
  if (!sent.ok() && (received.ok() || !was_cut_off)) Fail(sent.text);
  if (!received.ok()) Fail(received.text);
  co_return received.text;
}

}  // namespace splox

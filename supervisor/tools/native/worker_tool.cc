#include "supervisor/tools/native/worker_tool.h"

#include <nlohmann/json.hpp>

#include "base/descriptors.h"
#include "jail/host/command.h"
#include "supervisor/sandboxes/commands/environment.h"
#include "supervisor/tools/arguments.h"

namespace splox {
namespace {

// A program in a terminal may ask questions, but a pager would only hide its output.
const Variables kForTerminals = {{"TERM", "xterm"}, {"PAGER", "cat"}, {"GIT_PAGER", "cat"}};

std::vector<std::string> EnvironmentOfCall(Run& run, const Json& arguments) {
  Variables shared = run.sandbox().environment().variables();
  const bool opens_terminal = arguments.value("op", Json()) == "open";
  if (opens_terminal) shared.insert(kForTerminals.begin(), kForTerminals.end());
  return Environment(run.sandbox().spec().login.Or(arguments.value("user", "") == "root"), shared,
                     {{"SPLOX_RUN_TOKEN", run.token()}}, opens_terminal);
}

// This is for arguments so large that encoding them takes long. `call` already has every other
// field.
Task<ToolResult> AskWorkerWithLarge(Run& run, jail::ToolCall call, const Json& arguments,
                                    double seconds, std::vector<Fd> attached,
                                    jail::OutputHandler on_output) {
  auto write = [arguments] { return Dump(arguments); };
  EventLoop& loop = run.sandbox().jail().loop();
  std::string text =
      co_await loop.ComputeOnThread<std::string>(std::move(write), WorkKind::kParsing);
  call.set_arguments(std::move(text));
  co_return co_await AskWorker(run.sandbox().jail(), std::move(call), seconds, std::move(attached),
                               std::move(on_output));
}

}  // namespace

Task<ToolResult> CallInWorker(Run& run, std::string name, const Json& arguments,
                              std::vector<Fd> attached, double seconds,
                              jail::OutputHandler on_output) {
  if (seconds == 0) seconds = run.config().tool_timeout;
  if (const Json own = arguments.value("timeout", Json()); own.is_number())
    seconds += own.get<double>();
  jail::ToolCall call = MakeToolCall(std::move(name), EnvironmentOfCall(run, arguments));
  call.set_run(run.id());
  if (IsLongerThan(arguments, kMostBytesParsedOnLoop)) {
    return AskWorkerWithLarge(run, std::move(call), arguments, seconds, std::move(attached),
                              std::move(on_output));
  }
  call.set_arguments(Dump(arguments));
  return AskWorker(run.sandbox().jail(), std::move(call), seconds, std::move(attached),
                   std::move(on_output));
}

}  // namespace splox

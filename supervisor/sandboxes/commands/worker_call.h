// Has a worker in a sandbox run one of the tools of guest/tools/table.cc.
#pragma once

#include <string>
#include <vector>

#include "base/json_text.h"
#include "jail/host/command.h"
#include "supervisor/sandboxes/sandbox.h"
#include "toolhost/tool.h"

namespace splox {

// The call ends after `seconds`, unless that is zero.
Task<ToolResult> CallInWorker(jail::Jail& jail, std::vector<std::string> env, double seconds,
                              std::string name, const Json& arguments, std::vector<Fd> attached);

// These are the two steps of CallInWorker(), for a caller that adds to the call between them.
// MakeToolCall() does not set the arguments.
jail::ToolCall MakeToolCall(std::string name, std::vector<std::string> env);
Task<ToolResult> AskWorker(jail::Jail& jail, jail::ToolCall call, double seconds,
                           std::vector<Fd> attached, jail::OutputHandler on_output = nullptr);

// Turns a worker's answer, or its failure to give one, into the result of the tool call.
ToolResult ResultOfAnswer(const jail::Outcome& outcome);

struct WorkerCall {
  Sandbox& sandbox;
  std::string name;
  std::string arguments;
};

// Joins two workers by a pipe, and returns the result of the second. Fails if either fails.
Task<std::string> PipeWorkers(WorkerCall from, WorkerCall to);

}  // namespace splox

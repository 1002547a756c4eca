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

// The two steps of that, for a caller that adds to the call. The first leaves out the arguments.
jail::ToolCall MakeToolCall(std::string name, std::vector<std::string> env);
Task<ToolResult> AskWorker(jail::Jail& jail, jail::ToolCall call, double seconds,
                           std::vector<Fd> attached);

// What a worker's answer to a tool call means, or its failure to give one.
ToolResult ResultOfAnswer(const jail::Outcome& outcome);

struct WorkerCall {
  Sandbox& sandbox;
  std::string name;
  std::string arguments;
};

// Joins two workers by a pipe. Returns the result of the second, or fails as either does.
Task<std::string> PipeWorkers(WorkerCall from, WorkerCall to);

}  // namespace splox

#pragma once

#include <vector>

#include "supervisor/runs/run.h"

namespace splox {

namespace jail {
struct Outcome;
}

// Has a worker of the run's sandbox answer with the tool of that name in guest/tools/table.cc. The
// call ends after `seconds`, or else the node's `tool_timeout`; a tool with a `timeout` argument
// gets that much more.
Task<ToolResult> CallInWorker(Run& run, std::string name, const Json& arguments,
                              std::vector<Fd> attached = std::vector<Fd>(), double seconds = 0);

// The same without a run.
Task<ToolResult> CallInWorker(jail::Jail& jail, std::vector<std::string> env, double seconds,
                              std::string name, const Json& arguments, std::vector<Fd> attached);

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

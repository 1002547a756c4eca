// Calls a tool that runs in a worker of a run's sandbox.
#pragma once

#include <vector>

#include "supervisor/runs/run.h"
#include "supervisor/sandboxes/commands/worker_call.h"

namespace splox {

// Has a worker of the run's sandbox answer with the tool of that name in guest/tools/table.cc. The
// call ends after `seconds`, or else the node's `tool_timeout`; a tool with a `timeout` argument
// gets that much more.
Task<ToolResult> CallInWorker(Run& run, std::string name, const Json& arguments,
                              std::vector<Fd> attached = std::vector<Fd>(), double seconds = 0,
                              jail::OutputHandler on_output = nullptr);

}  // namespace splox

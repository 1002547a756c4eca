// The node's tools that are written in C++.
#pragma once

#include "supervisor/runs/run.h"

namespace splox {

// `arguments` have their defaults, and outlast the call. `worker_seconds` bounds a tool that runs
// wholly in a worker; zero means the node's tool_timeout.
kj::Promise<ToolResult> CallNativeTool(Run& run, const std::string& name, const Json& arguments,
                                       double worker_seconds);

}  // namespace splox

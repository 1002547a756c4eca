#pragma once

#include "supervisor/runs/run.h"

namespace splox {

enum class Caller { kClient, kSandbox };

// The one road of a tool call, whoever makes it: check the arguments, ask hooks/tools.py, run the
// tool, record the call. `arguments` is JSON text; `timeout_seconds` bounds each step that runs in
// the tool host, and zero takes the node's default.
kj::Promise<ToolResult> CallTool(std::shared_ptr<Run> run, std::string name, std::string arguments,
                                 double timeout_seconds, Caller caller);

}  // namespace splox

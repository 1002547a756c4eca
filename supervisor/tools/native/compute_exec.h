// The tool compute_exec, which runs a shell command in the sandbox.
#pragma once

#include "jail/host/command.h"
#include "supervisor/runs/run.h"

namespace splox {

// `arguments` fit the schema of toolhost/packages/compute/compute_exec.py, and are complete.
Task<ToolResult> ComputeExec(Run& run, const Json& arguments, jail::OutputHandler on_output);

}  // namespace splox

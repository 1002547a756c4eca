// A caller's limit on one call, such as an agent's `tool_timeout`.
#pragma once

#include "supervisor/runs/run.h"

namespace splox {

// Cancels the call once the sandbox has run for that long.
kj::Promise<ToolResult> WithinLimit(Run& run, double seconds, kj::Promise<ToolResult> call);

// A compute_exec without `timeout_seconds` waits as long as its own `timeout`, if it has one.
void FillWait(Json& arguments);

// A native tool's `timeout` argument ends its work but keeps its output. This lowers that argument
// to the limit, even if it was null, and returns whether it did. A job in the background gets no
// limit.
bool LowerTimeout(Json& arguments, double seconds);

// Use this after LowerTimeout. It turns a result with the status "timeout" into an error that
// includes the output.
ToolResult ReportLimit(ToolResult result, double seconds);

}  // namespace splox

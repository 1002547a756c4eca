// A caller's limit on one call, such as an agent's `tool_timeout`.
#pragma once

#include "supervisor/runs/run.h"

namespace splox {

// Cancels the call once the sandbox has run for that long.
kj::Promise<ToolResult> WithinLimit(Run& run, double seconds, kj::Promise<ToolResult> call);

// A compute_exec without `timeout_seconds` waits as long as its own `timeout`, if it has one.
void FillWait(Json& arguments);

// For a native tool, whose `timeout` argument ends the work and keeps its output. Lowers that to
// the limit, also from null, and returns whether it did. A job in the background has no limit.
bool LowerTimeout(Json& arguments, double seconds);

// After LowerTimeout: a result that has the status "timeout" becomes an error, with the output.
ToolResult ReportLimit(ToolResult result, double seconds);

}  // namespace splox

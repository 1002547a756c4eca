// The tool compute_preview, which shares a port of the sandbox for a while.
#pragma once

#include "supervisor/runs/run.h"
#include "supervisor/store/shares.h"

namespace splox {

// `arguments` fit the schema of toolhost/packages/compute/compute_preview.py, and are complete.
Task<ToolResult> ComputePreview(EventLoop& loop, Database& database, Shares& shares, Run& run,
                                const Json& arguments);

}  // namespace splox

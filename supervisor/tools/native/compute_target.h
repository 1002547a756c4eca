#pragma once

#include "supervisor/runs/run.h"

namespace splox {

// `arguments` fit the schema of toolhost/packages/compute/compute_target.py, and are complete.
Task<ToolResult> ComputeTarget(Run& run, const Json& arguments);

}  // namespace splox

#pragma once

#include "supervisor/runs/run.h"

namespace splox {

// `arguments` fit the schema of toolhost/packages/compute/compute_preview.py, and are complete.
Task<ToolResult> ComputePreview(Run& run, const Json& arguments);

}  // namespace splox

#pragma once

#include "supervisor/runs/run.h"

namespace splox {

// `arguments` fit the schema of toolhost/packages/compute/compute_download.py.
Task<ToolResult> ComputeDownload(Run& run, const Json& arguments);

}  // namespace splox

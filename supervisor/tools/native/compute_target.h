// The tool compute_target, which lists, opens and closes connections to SSH hosts.
#pragma once

#include "supervisor/runs/run.h"
#include "supervisor/tools/ssh/relay.h"

namespace splox {

// `arguments` fit the schema of toolhost/packages/compute/compute_target.py, and are complete.
Task<ToolResult> ComputeTarget(ssh::Relays& relays, Run& run, const Json& arguments);

}  // namespace splox

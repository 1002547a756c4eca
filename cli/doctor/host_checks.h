// The checks that `doctor` can make without a running node.
#pragma once

#include "cli/doctor/finding.h"
#include "cli/node/locations.h"

namespace splox::cli::doctor {

// For a node that runs as the caller: the kernel, programs, devices and free space.
Findings CheckHost(const NodeLocation& location);

// Checks the config and the state directory. A problem in either keeps the node from starting.
Findings CheckNodeFiles(const NodeLocation& location);

// Call once the node has started. Reports the sandboxes whose records the node had to leave out.
Findings CheckRecords(const NodeLocation& location);

Finding FreeSpaceFinding(uint64_t bytes, const std::string& place);

}  // namespace splox::cli::doctor

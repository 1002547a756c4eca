// What doctor can tell without a node.
#pragma once

#include "cli/doctor/finding.h"
#include "cli/node/locations.h"

namespace splox::cli::doctor {

// For a node that runs as the caller: the kernel, programs, devices and free space.
Findings CheckHost(const NodeLocation& location);

// The config and the state directory. With a problem in either, no node starts.
Findings CheckNodeFiles(const NodeLocation& location);

// Once the node has started: the records of sandboxes that it had to leave out.
Findings CheckRecords(const NodeLocation& location);

Finding FreeSpaceFinding(uint64_t bytes, const std::string& place);

}  // namespace splox::cli::doctor

// The version of the tools that a sandbox's workers implement.
#pragma once

#include <cstdint>

namespace splox::jail {

// A supervisor adopts sandboxes whose workers are those of an older node. Raise this when a tool
// gets arguments that such a worker would misread, and list the tool in
// supervisor/sandboxes/commands/worker_call.cc.
inline constexpr uint32_t kToolsVersion = 1;

}  // namespace splox::jail

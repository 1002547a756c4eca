// The version of the tools that a sandbox's workers implement.
#pragma once

#include <cstdint>

namespace splox::jail {

// A supervisor adopts sandboxes whose workers are those of an older node. Add a version when a
// request gets arguments that such a worker would misread, and refuse them for an earlier one.
inline constexpr uint32_t kVersionWithSploxTools = 1;
inline constexpr uint32_t kVersionWithAccounts = 2;  // It has services too.

inline constexpr uint32_t kToolsVersion = kVersionWithAccounts;

}  // namespace splox::jail

// How much the node, and each tenant, may hold at once.
#pragma once

#include <string>

#include "supervisor/tenants/grants.h"

namespace splox {

// What is in use, or asked for, of each entry of [capacity].
using Load = CapacityConfig;

// Refuses, for now, unless `more` fits beside `used` in the capacity of `grants`.
void RequireRoom(const Grants& grants, const Load& used, const Load& more);

inline bool HasLimits(const CapacityConfig& capacity) {
  return capacity.sandboxes > 0 || capacity.memory > 0 || capacity.disk > 0;
}

}  // namespace splox

// Enforces [capacity], which limits the sandboxes, runs, memory and disk that the node and each
// tenant may have at one time.
#pragma once

#include <string>

#include "supervisor/tenants/grants.h"

namespace splox {

// An amount for each entry of [capacity]: either what is in use, or what a request needs.
using Load = CapacityConfig;

// Fails with an `overloaded` error, which a client may retry, if `used` plus `more` exceeds the
// capacity in `grants`.
void RequireRoom(const Grants& grants, const Load& used, const Load& more);

inline bool HasLimits(const CapacityConfig& capacity) {
  return capacity.sandboxes > 0 || capacity.memory > 0 || capacity.disk > 0;
}

}  // namespace splox

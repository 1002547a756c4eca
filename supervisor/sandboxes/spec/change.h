// Changes the spec of a sandbox that has files already, for an update or a fork.
#pragma once

#include <string>
#include <vector>

#include "supervisor/sandboxes/spec/spec.h"

namespace splox {

// Follows the rules at SpecChange in rpc/node.capnp. `asked` is the change's spec. Resolve() the
// result.
Spec ApplyChange(Spec base, Spec asked, rpc::SpecChange::Reader change);

// Refuses what would cut a sandbox off from its files. Gives `base` the working directory that is
// asked for, and clears from `asked` what only the node sets.
void PrepareToMerge(Spec& base, Spec& asked);

// The options whose change a running sandbox notices only at its next start.
std::vector<std::string> ChangesForNextStart(const Spec& before, const Spec& after);

}  // namespace splox

// The disk guard keeps a full store from losing writes.
//
// A disk is a sparse image, so a sandbox is told that a write has succeeded long before the store
// is asked for the space. The guard watches the room that is left, and holds writers back in time;
// levels.h lists its steps. It is a process of its own because sandboxes outlive the supervisor. It
// runs until that has gone and its disks are unmounted, or until the next supervisor replaces it.
#pragma once

#include <cstdint>

namespace splox::jail {

// The descriptors that it is started with.
inline constexpr int kGuardSocket = 0;     // GuardRequest arrives, and GuardReport leaves.
inline constexpr int kGuardDirectory = 3;  // The node's disks/. A guard locks the byte at its pid.
inline constexpr int kGuardStore = 4;      // Where the images are: in the disk pool, or below that.

void RunGuard(uint64_t reserve);

}  // namespace splox::jail

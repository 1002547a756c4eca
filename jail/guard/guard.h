// The disk guard keeps sandboxes from losing writes when the store fills up. The store is the file
// system that holds their disks.
//
// A disk is a sparse image, so a sandbox is told that a write has succeeded long before the store
// is asked for the space. The guard watches the room that is left, and holds writers back in time;
// levels.h lists its steps. It is a process of its own because sandboxes outlive the supervisor. It
// runs until the supervisor has gone and the disks are unmounted, or until the next supervisor
// replaces it.
#pragma once

#include <cstdint>

namespace splox::jail {

// The descriptors that the guard is started with.
inline constexpr int kGuardSocket = 0;  // GuardRequest arrives, and GuardReport leaves.
// The node's disks/ directory. Each guard locks the byte whose offset is its pid.
inline constexpr int kGuardDirectory = 3;
// The directory of the images: the disk pool, or a directory below disks/.
inline constexpr int kGuardStore = 4;

void RunGuard(uint64_t reserve);

}  // namespace splox::jail

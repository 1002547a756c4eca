// Frees space on a low store by removing automatic checkpoints.
#pragma once

#include "supervisor/checkpoints/checkpoints.h"
#include "supervisor/sandboxes/space_watch.h"

namespace splox {

// On a low store, the automatic checkpoints of all sandboxes go, oldest first. Those that
// Checkpoints::Trim always spares stay, and so do the newest ones of a sandbox while they hold next
// to nothing.
GiveWay CheckpointsGiveWay(EventLoop& loop, Space& space, Checkpoints& checkpoints,
                           Sandboxes& sandboxes);

}  // namespace splox

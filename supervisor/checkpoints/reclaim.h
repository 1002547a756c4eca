// Frees space on a low store by removing automatic checkpoints.
#pragma once

#include "supervisor/checkpoints/checkpoints.h"
#include "supervisor/sandboxes/space_watch.h"

namespace splox {

// Returns the function for WatchSpace. It removes what ChooseToFreeSpace chooses.
ReclaimSpace ReclaimFromCheckpoints(EventLoop& loop, Space& space, Checkpoints& checkpoints,
                                    Sandboxes& sandboxes);

}  // namespace splox

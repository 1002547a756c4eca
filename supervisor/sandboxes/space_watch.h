// Makes room on a low store, and resumes the sandboxes that were paused for lack of it.
#pragma once

#include <functional>

#include "supervisor/sandboxes/sandboxes.h"

namespace splox {

// Removes what the node can do without, until that many bytes are on their way back to the store.
using ReclaimSpace = std::function<Task<void>(uint64_t bytes)>;

// The supervisor's part in keeping the store from filling, while the disk guard holds writers back.
// For as long as the promise is held, this makes room when the store is low, and resumes the paused
// writers once the reserve is free again.
Task<void> WatchSpace(EventLoop& loop, DiskStore& disks, Sandboxes& sandboxes,
                      ReclaimSpace reclaim);

}  // namespace splox

#pragma once

#include "supervisor/sandboxes/space_watch.h"

namespace splox {

// On a low store, the automatic checkpoints of all sandboxes go, oldest first. Those that trim.h
// always spares stay, and so do the newest ones of a sandbox while they hold next to nothing.
GiveWay CheckpointsGiveWay(Site& site, Sandboxes& sandboxes);

}  // namespace splox

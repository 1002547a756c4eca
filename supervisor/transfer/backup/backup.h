#pragma once

#include "supervisor/sandboxes/sandboxes.h"

namespace splox::backup {

// Writes the whole node to `pipe`, and holds up nothing while it waits for the reader.
//
// The records are those of one moment. Whatever they name is pinned from then on, so it stays to
// be read even if it is removed. Each sandbox's disk is copied right afterwards, so that its files
// are no older than what its chats say of them.
Task<void> BackUp(Site& site, Sandboxes& sandboxes, Fd pipe);

}  // namespace splox::backup

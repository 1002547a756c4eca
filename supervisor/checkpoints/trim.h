#pragma once

#include <memory>

#include "supervisor/sandboxes/sandbox.h"

namespace splox {

struct Expendable {
  CheckpointRecord record;
  uint64_t bytes;  // What it frees, once the older ones have gone.
  size_t newer;    // How many automatic checkpoints come before it, the spared ones included.
};

// The automatic checkpoints that may be removed, newest first. Three are spared: the newest, the
// one from which the latest run started, and the one that undoes the latest restore.
Task<std::vector<Expendable>> ExpendableCheckpoints(Sandbox& sandbox);

// Soon removes the oldest of those, beyond the count and the space of [checkpoints].
void TrimCheckpoints(std::shared_ptr<Sandbox> sandbox);

}  // namespace splox

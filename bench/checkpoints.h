// Measures checkpoints and forks of sandboxes with many files.
#pragma once

#include "bench/rows.h"

namespace splox::bench {

// Compares a checkpoint with `cp -a` and a git commit of the same files on the host.
Finding CheckpointBesidePeers(Rig& rig, LoadSize size);

// Measures a sandbox with ten times the files, alternating with the smaller sandbox.
Finding CheckpointAtScale(Rig& rig, LoadSize size);

Finding ManyForks(Rig& rig, LoadSize size);

}  // namespace splox::bench

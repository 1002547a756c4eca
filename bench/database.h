// Checkpoints of a disk on which a database has written at random.
#pragma once

#include "bench/rows.h"

namespace splox::cli::bench {

Finding CheckpointBesideDatabase(Rig& rig, LoadSize size);

}  // namespace splox::cli::bench

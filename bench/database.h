// Measures checkpoints of a disk on which a database has written at random offsets.
#pragma once

#include "bench/rows.h"

namespace splox::bench {

Finding CheckpointBesideDatabase(Rig& rig, LoadSize size);

}  // namespace splox::bench

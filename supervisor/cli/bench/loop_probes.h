// Agents' runs against the mock model.
#pragma once

#include "supervisor/cli/bench/rows.h"

namespace splox::cli::bench {

Probe LoopRound(Rig& rig);

Finding ConcurrentRuns(Rig& rig, LoadSize);
Finding LongRun(Rig& rig, LoadSize);

}  // namespace splox::cli::bench

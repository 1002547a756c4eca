// Measures agents' runs against the mock model.
#pragma once

#include "bench/rows.h"

namespace splox::bench {

Probe LoopRound(Rig& rig);

// The same round, for a program that defines all ten hooks.
Probe HookedRound(Rig& rig);

// The same round, which changes no file, with automatic checkpoints and without.
Probe WatchedRound(Rig& rig);
Probe UnwatchedRound(Rig& rig);

Finding ConcurrentRuns(Rig& rig, LoadSize);
Finding LongRun(Rig& rig, LoadSize);

}  // namespace splox::bench

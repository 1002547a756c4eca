// Measures the longest turn of a supervisor's event loop, with a large store and beside a heavy
// writer.
#pragma once

#include "bench/rows.h"

namespace splox::bench {

Finding LongestTurn(Rig& rig, LoadSize size);

}  // namespace splox::bench

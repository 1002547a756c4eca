// Takes the samples of the benchmark's timed rows, and runs its load rows.
#pragma once

#include "bench/rows.h"

namespace splox::bench {

inline constexpr int kQuietMs = 60;

struct Timing {
  const TimedRow* row;
  std::vector<double> samples[std::size(kPaces)];  // Milliseconds, by Pace.
  std::string error;                               // Why there are no samples.
};

// The machine's speed drifts, so every round visits every row. A visit takes one sample after a
// pause, and then a burst of samples.
std::vector<Timing> MeasureTimes(Rig& rig, const std::vector<const TimedRow*>& rows,
                                 uint32_t rounds);

struct Load {
  const LoadRow* row;
  Finding finding;
  std::string error;  // Why there is no finding.
};

Load MeasureLoad(Rig& rig, const LoadRow& row, LoadSize size);

}  // namespace splox::bench

#pragma once

#include "bench/rows.h"

namespace splox::bench {

inline constexpr int kQuietMs = 60;

struct Timing {
  const TimedRow* row;
  std::vector<double> samples[std::size(kPaces)];  // Milliseconds, by Pace.
  std::string error;                               // Why there are none.
};

// Times drift, so every round visits every row: one sample after a quiet spell, then a burst.
std::vector<Timing> MeasureTimes(Rig& rig, const std::vector<const TimedRow*>& rows,
                                 uint32_t rounds);

struct Load {
  const LoadRow* row;
  Finding finding;
  std::string error;  // Why there is none.
};

Load MeasureLoad(Rig& rig, const LoadRow& row, LoadSize size);

}  // namespace splox::bench

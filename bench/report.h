// Formats the benchmark's results, for a person or as JSON.
#pragma once

#include "bench/footprint.h"
#include "bench/timing.h"

namespace splox::bench {

struct Results {
  uint32_t rounds;
  uint32_t sandboxes;
  std::vector<Timing> timings;
  std::vector<Load> loads;
  std::vector<Footprint> footprints;
  uint64_t stream_bytes;
  std::vector<Workload> workloads;
};

// Uses the nearest rank, so the result is always a time that was measured. `samples` must not be
// empty.
double Percentile(std::vector<double> samples, int percent);

std::string Report(const Results& results, bool json);

}  // namespace splox::bench

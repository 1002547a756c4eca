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

// By nearest rank, so it is always a time that was measured. There is at least one sample.
double Percentile(std::vector<double> samples, int percent);

std::string Report(const Results& results, bool json);

}  // namespace splox::bench

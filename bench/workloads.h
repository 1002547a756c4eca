// Times work that takes seconds, both through the node and without it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace splox::bench {

class Rig;

// The scripts are for sh. All but `inside` run both in the sandbox and on the host, each in a
// directory of its own.
struct WorkloadRow {
  std::string_view id;
  std::string_view label;
  const char* prepare;  // Once, untimed. $BYTES is the size of a stream, and $URL serves one.
  const char* outside;
  // Runs on the host, with the CLI as $NODE. If it is null, `outside` is run through `exec`.
  const char* inside;
  const char* clean;     // After each sample, untimed.
  double target;         // The highest allowed ratio of the time inside to the time outside.
  bool imports = false;  // `inside` makes the image "bench", which is removed after each sample.
};

std::span<const WorkloadRow> WorkloadRows();

struct Workload {
  const WorkloadRow* row;
  std::vector<double> inside_ms;
  std::vector<double> outside_ms;
  int64_t cli_peak_bytes = 0;
  int64_t supervisor_peak_bytes = 0;
  std::string error;  // Why there are no samples.
};

// Returns the peak memory of a process. `process` is its directory in /proc.
int64_t PeakBytes(const std::filesystem::path& process);

Workload MeasureWorkload(Rig& rig, const WorkloadRow& row, uint32_t rounds, uint64_t stream_bytes);

}  // namespace splox::bench

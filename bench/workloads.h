// Work that takes seconds, done through the node and without it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace splox::bench {

class Rig;

// Its scripts are for sh. All but `inside` run in both places, each in a directory of its own.
struct WorkloadRow {
  std::string_view id;
  std::string_view label;
  const char* prepare;  // Once, untimed. $BYTES is the size of a stream, and $URL serves one.
  const char* outside;
  const char* inside;  // Runs on the host, with the CLI as $NODE. Null: `outside`, through `exec`.
  const char* clean;   // After each sample, untimed.
  double target;       // The most for the time inside / the time outside.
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

// The most memory that a process has had. It is given by its directory in /proc.
int64_t PeakBytes(const std::filesystem::path& process);

Workload MeasureWorkload(Rig& rig, const WorkloadRow& row, uint32_t rounds, uint64_t stream_bytes);

}  // namespace splox::bench

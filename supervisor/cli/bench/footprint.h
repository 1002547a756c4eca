#pragma once

#include <istream>

#include "supervisor/cli/bench/rows.h"

namespace splox::cli::bench {

struct Footprint {
  const MemoryRow* row;
  int64_t bytes_each = 0;  // Other work on the machine can make it negative.
  std::string error;       // Why there is no figure.
};

// What is neither free nor file cache, from the text of /proc/meminfo and /proc/zoneinfo.
int64_t UsedBytes(std::istream&& meminfo, std::istream&& zoneinfo);

// How much more the whole machine uses with `count` such sandboxes, which are then removed.
Footprint MeasureFootprint(Rig& rig, const MemoryRow& row, uint32_t count);

}  // namespace splox::cli::bench

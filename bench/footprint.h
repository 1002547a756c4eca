// Measures how much of the machine's memory an idle sandbox uses.
#pragma once

#include <istream>

#include "bench/rows.h"

namespace splox::bench {

struct Footprint {
  const MemoryRow* row;
  int64_t bytes_each = 0;  // Other work on the machine can make it negative.
  std::string error;       // Why there is no figure.
};

// Returns the memory that is neither free nor file cache, from the text of /proc/meminfo and
// /proc/zoneinfo.
int64_t UsedBytes(std::istream&& meminfo, std::istream&& zoneinfo);

// Many idle sandboxes. Those that are not removed end with the rig.
class IdleSandboxes {
 public:
  explicit IdleSandboxes(Rig& rig) : rig_(rig) {}

  // Creates `count` sandboxes, and returns how many more bytes the whole machine uses for each.
  int64_t Fill(const MemoryRow& row, uint32_t count);
  void Remove();

  const std::vector<std::string>& names() const { return names_; }

 private:
  Rig& rig_;
  std::vector<std::string> names_;
  std::vector<IdleSandbox> idle_;
};

Footprint MeasureFootprint(Rig& rig, const MemoryRow& row, uint32_t count);

}  // namespace splox::bench

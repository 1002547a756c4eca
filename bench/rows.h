// The table of what the benchmark measures. A *row* is one measurement, with its target.
#pragma once

#include <kj/function.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bench/workloads.h"
#include "rpc/node.capnp.h"

namespace splox::bench {

class Rig;

// Takes one sample and returns its milliseconds. Throws if the work did not succeed.
using Probe = kj::Function<double()>;

enum Pace : uint8_t { kBackToBack, kAfterQuiet };
inline constexpr Pace kPaces[] = {kBackToBack, kAfterQuiet};

struct TimedRow {
  std::string_view id;
  std::string_view label;
  Probe (*prepare)(Rig&);
  int burst = 10;                       // Back-to-back samples in a round.
  void (*await_ready)(Rig&) = nullptr;  // Called before each sample, untimed.
  std::string_view peer;                // The row that this one is compared with. Empty for a peer.
  // For each Pace, the highest allowed ratio of this row's median to the peer's. Zero means no
  // target.
  double targets[std::size(kPaces)] = {};
};

struct IdleSandbox {
  rpc::Sandbox::Client sandbox;
  rpc::Run::Client run = nullptr;
};

struct MemoryRow {
  std::string_view id;
  std::string_view label;
  IdleSandbox (*make)(Rig&, const std::string& name);
  uint64_t target_bytes;
};

// The result of a LoadRow, which is measured once as a whole and not by repeated samples.
struct Finding {
  std::vector<std::pair<std::string_view, double>> figures;  // By their keys in the JSON.
  std::string sentence;                                      // The same for a person.
  bool met = false;
};

struct LoadSize {
  uint32_t rounds;
  uint32_t sandboxes;
  uint32_t files;
  uint64_t stream_bytes;
  uint32_t runs;
};

struct LoadRow {
  std::string_view id;
  std::string_view label;
  Finding (*measure)(Rig&, LoadSize);
  bool only_if_named = false;
};

struct Selection {
  std::vector<const TimedRow*> timed;
  std::vector<const LoadRow*> loads;
  std::vector<const MemoryRow*> memory;
  std::vector<const WorkloadRow*> workloads;
};

// Returns the rows that `only` names, and their peers. A name is an id, or the part of an id before
// a "-", and each entry may be a list with commas. If `only` is empty, returns all rows except
// those that are `only_if_named`. Throws UsageError for a name that no row has.
Selection SelectRows(std::span<const std::string> only);

}  // namespace splox::bench

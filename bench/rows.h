// What the benchmark measures, and the targets.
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
  void (*await_stock)(Rig&) = nullptr;  // Before each sample, untimed.
  std::string_view peer;                // The row that this one is compared with. Empty for a peer.
  double targets[std::size(kPaces)] =
      {};  // By Pace: the most for p50 / the peer's p50. Zero: none.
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

// What a row that is measured once, by whole runs, has found.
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

// The rows that `only` names, by id or by an id's part before a "-", and their peers. Each entry
// may be a list with commas. Without any, all but those that must be named. Throws UsageError for a
// name that no row has.
Selection SelectRows(std::span<const std::string> only);

}  // namespace splox::bench

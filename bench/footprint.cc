#include "bench/footprint.h"

#include <unistd.h>

#include <fstream>
#include <map>
#include <utility>

#include "bench/rig.h"
#include "cli/failure.h"

namespace splox::bench {
namespace {

constexpr int64_t kReserveBytes = 256 << 20;
constexpr int64_t kSteadyBytes = 1 << 20;
constexpr int kSteadyMs = 1000;  // The kernel folds its per-CPU counters in once a second.
constexpr int kMaxReadings = 15;

// The sum, for each word, of the numbers that follow it at the start of a line.
std::map<std::string, int64_t> Totals(std::istream&& text) {
  std::map<std::string, int64_t> totals;
  for (std::string word, rest; text >> word && std::getline(text, rest);) {
    totals[word] += std::strtoll(rest.c_str(), nullptr, 10);
  }
  return totals;
}

// The kernel frees namespaces and cgroups well after their last process is gone.
int64_t SteadyUse(Rig& rig) {
  rig.Settle();
  int64_t used = 0;
  for (int reading = 0; reading < kMaxReadings; ++reading) {
    const int64_t last = std::exchange(
        used, UsedBytes(std::ifstream("/proc/meminfo"), std::ifstream("/proc/zoneinfo")));
    if (std::abs(used - last) < kSteadyBytes) break;
    rig.Sleep(kSteadyMs);
  }
  return used;
}

}  // namespace

int64_t UsedBytes(std::istream&& meminfo, std::istream&& zoneinfo) {
  auto kib = Totals(std::move(meminfo));
  // MemFree leaves out the free pages on each CPU's own list, which can be hundreds of MiB.
  const int64_t per_cpu_free = Totals(std::move(zoneinfo))["count:"] * getpagesize();
  return (kib["MemTotal:"] - kib["MemFree:"] - kib["Active(file):"] - kib["Inactive(file):"]) *
             1024 -
         per_cpu_free;
}

int64_t IdleSandboxes::Fill(const MemoryRow& row, uint32_t count) {
  // Make one sandbox first, so that what the node sets up only once is not counted.
  IdleSandbox first = row.make(rig_, std::string(row.id));
  rig_.Wait(first.sandbox.removeRequest().send());
  rig_.LearnPoolSize();
  const int64_t before = SteadyUse(rig_);
  while (idle_.size() < count) {
    if (Totals(std::ifstream("/proc/meminfo"))["MemAvailable:"] * 1024 < kReserveBytes) {
      throw std::runtime_error("memory ran low at " + std::to_string(idle_.size()) +
                               " sandboxes. Ask for fewer with --sandboxes.");
    }
    names_.push_back(std::string(row.id) + "-" + std::to_string(idle_.size()));
    idle_.push_back(row.make(rig_, names_.back()));
    rig_.Flush();
  }
  return (SteadyUse(rig_) - before) / count;
}

void IdleSandboxes::Remove() {
  for (IdleSandbox& each : idle_) {
    rig_.Wait(each.sandbox.removeRequest().send().ignoreResult().catch_([](kj::Exception&&) {}));
    rig_.Flush();
  }
}

Footprint MeasureFootprint(Rig& rig, const MemoryRow& row, uint32_t count) {
  Footprint footprint{&row};
  IdleSandboxes idle(rig);
  try {
    footprint.bytes_each = idle.Fill(row, count);
  } catch (const std::exception&) {
    footprint.error = cli::DescribeCurrentException();
  }
  idle.Remove();
  return footprint;
}

}  // namespace splox::bench

// splox-bench, which `splox-node bench` becomes. It measures a throw-away node beside its peers.
#include <algorithm>

#include "bench/report.h"
#include "bench/rig.h"
#include "cli/commands/commands.h"
#include "cli/entry.h"
#include "cli/standard_streams.h"
#include "cli/terminal.h"

namespace splox::cli {
namespace {

constexpr uint32_t kDefaultRounds = 50;
constexpr uint32_t kDefaultSandboxes = 500;
constexpr uint32_t kDefaultScale = 1000;
constexpr uint32_t kDefaultFiles = 50'000;
constexpr uint32_t kDefaultStoredRuns = 100'000;
constexpr uint32_t kMostWorkloadRounds = 7;
constexpr uint64_t kDefaultStreamBytes = 1 << 30;

bench::Results Measure(const Arguments& arguments) {
  const bench::Selection rows = bench::SelectRows(arguments.All("--only"));
  bench::Results results{
      .rounds = arguments.Has("--rounds") ? arguments.Count("--rounds") : kDefaultRounds,
      .sandboxes =
          arguments.Has("--sandboxes") ? arguments.Count("--sandboxes") : kDefaultSandboxes,
      .stream_bytes = arguments.Has("--stream") ? arguments.Size("--stream") : kDefaultStreamBytes};
  bench::Rig rig(arguments.Text("--config"));
  // First, since a child's peak memory starts at its parent's.
  for (const bench::WorkloadRow* row : rows.workloads) {
    Notify("measuring " + std::string(row->id));
    results.workloads.push_back(bench::MeasureWorkload(
        rig, *row, std::min(results.rounds, kMostWorkloadRounds), results.stream_bytes));
  }
  if (!rows.timed.empty()) {
    Notify("timing " + Counted(rows.timed.size(), "row") + " for " +
           Counted(results.rounds, "round"));
    results.timings = bench::MeasureTimes(rig, rows.timed, results.rounds);
  }
  const bench::LoadSize size{
      results.rounds, arguments.Has("--sandboxes") ? results.sandboxes : kDefaultScale,
      arguments.Has("--files") ? arguments.Count("--files") : kDefaultFiles, results.stream_bytes,
      arguments.Has("--runs") ? arguments.Count("--runs") : kDefaultStoredRuns};
  for (const bench::LoadRow* row : rows.loads) {
    Notify("measuring " + std::string(row->id));
    results.loads.push_back(bench::MeasureLoad(rig, *row, size));
  }
  for (const bench::MemoryRow* row : rows.memory) {
    Notify("measuring " + std::string(row->id));
    results.footprints.push_back(bench::MeasureFootprint(rig, *row, results.sandboxes));
  }
  return results;
}

// A peer that is missing or fails is no failure of ours.
bool NodeFailed(const bench::Results& results) {
  return std::ranges::any_of(
             results.timings,
             [](auto& each) { return !each.error.empty() && !each.row->peer.empty(); }) ||
         std::ranges::any_of(results.workloads, [](auto& each) { return !each.error.empty(); }) ||
         std::ranges::any_of(results.loads, [](auto& each) { return !each.error.empty(); }) ||
         std::ranges::any_of(results.footprints, [](auto& each) { return !each.error.empty(); });
}

int Bench(const Arguments& arguments) {
  try {
    const bench::Results results = Measure(arguments);
    Print(bench::Report(results, arguments.json()));
    return NodeFailed(results) ? 1 : 0;
  } catch (const bench::Interrupted& interrupted) {
    return 128 + interrupted.signal;
  }
}

}  // namespace
}  // namespace splox::cli

int main(int argc, char** argv) {
  using namespace splox::cli;
  Command command = kBench;
  command.run = Bench;
  const Command* const commands[] = {&command};
  Main(commands, argc, argv, nullptr);
}

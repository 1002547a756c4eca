// splox-bench, which `splox-node bench` becomes. It measures a throw-away node beside its peers.
#include <algorithm>

#include "bench/report.h"
#include "bench/rig.h"
#include "cli/commands/commands.h"
#include "cli/entry.h"
#include "cli/standard_streams.h"
#include "cli/terminal.h"

namespace splox::bench {
namespace {

constexpr uint32_t kDefaultRounds = 50;
constexpr uint32_t kDefaultSandboxes = 500;
constexpr uint32_t kDefaultScale = 1000;
constexpr uint32_t kDefaultFiles = 50'000;
constexpr uint32_t kDefaultStoredRuns = 100'000;
constexpr uint32_t kMostWorkloadRounds = 7;
constexpr uint64_t kDefaultStreamBytes = 1 << 30;

Results Measure(const cli::Arguments& arguments) {
  const Selection rows = SelectRows(arguments.All("--only"));
  Results results{
      .rounds = arguments.Has("--rounds") ? arguments.Count("--rounds") : kDefaultRounds,
      .sandboxes =
          arguments.Has("--sandboxes") ? arguments.Count("--sandboxes") : kDefaultSandboxes,
      .stream_bytes = arguments.Has("--stream") ? arguments.Size("--stream") : kDefaultStreamBytes};
  Rig rig(arguments.Text("--config"));
  // The workloads run first, because a child's peak memory starts at its parent's.
  for (const WorkloadRow* row : rows.workloads) {
    cli::Notify("measuring " + std::string(row->id));
    results.workloads.push_back(MeasureWorkload(
        rig, *row, std::min(results.rounds, kMostWorkloadRounds), results.stream_bytes));
  }
  if (!rows.timed.empty()) {
    cli::Notify("timing " + cli::Counted(rows.timed.size(), "row") + " for " +
                cli::Counted(results.rounds, "round"));
    results.timings = MeasureTimes(rig, rows.timed, results.rounds);
  }
  const LoadSize size{
      results.rounds, arguments.Has("--sandboxes") ? results.sandboxes : kDefaultScale,
      arguments.Has("--files") ? arguments.Count("--files") : kDefaultFiles, results.stream_bytes,
      arguments.Has("--runs") ? arguments.Count("--runs") : kDefaultStoredRuns};
  for (const LoadRow* row : rows.loads) {
    cli::Notify("measuring " + std::string(row->id));
    results.loads.push_back(MeasureLoad(rig, *row, size));
  }
  for (const MemoryRow* row : rows.memory) {
    cli::Notify("measuring " + std::string(row->id));
    results.footprints.push_back(MeasureFootprint(rig, *row, results.sandboxes));
  }
  return results;
}

// A peer that is missing or fails is no failure of ours.
bool NodeFailed(const Results& results) {
  return std::ranges::any_of(
             results.timings,
             [](auto& each) { return !each.error.empty() && !each.row->peer.empty(); }) ||
         std::ranges::any_of(results.workloads, [](auto& each) { return !each.error.empty(); }) ||
         std::ranges::any_of(results.loads, [](auto& each) { return !each.error.empty(); }) ||
         std::ranges::any_of(results.footprints, [](auto& each) { return !each.error.empty(); });
}

int Bench(const cli::Arguments& arguments) {
  try {
    const Results results = Measure(arguments);
    cli::Print(Report(results, arguments.json()));
    return NodeFailed(results) ? 1 : 0;
  } catch (const Interrupted& interrupted) {
    return 128 + interrupted.signal;
  }
}

}  // namespace
}  // namespace splox::bench

int main(int argc, char** argv) {
  using namespace splox;
  cli::Command command = cli::kBench;
  command.run = bench::Bench;
  const cli::Command* const commands[] = {&command};
  cli::Main(commands, argc, argv, nullptr);
}

#include <algorithm>

#include "supervisor/cli/bench/report.h"
#include "supervisor/cli/bench/rig.h"
#include "supervisor/cli/commands/commands.h"
#include "supervisor/cli/standard_streams.h"
#include "supervisor/cli/terminal.h"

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

constexpr Option kBenchOptions[] = {
    {"--rounds", "N", "How often every row is visited (default: 50)"},
    {"--only", "ROW[,ROW]", "These rows and their peers; \"cli\" means every cli- row",
     Option::kRepeated},
    {"--sandboxes", "N", "How many the memory rows make (default: 500), or scale (1000)"},
    {"--files", "N", "How many the rows of checkpoints and forks have (default: 50000)"},
    {"--runs", "N", "How many the turns row has in its store (default: 100000)"},
    {"--stream", "SIZE", "How much the stream-, cp- and http- rows move (default: 1G)"},
};

}  // namespace

constexpr Command kBench{
    .name = "bench",
    .usage = "[OPTIONS]",
    .summary = "Measure the node beside bubblewrap, runc and gVisor",
    .details =
        "It uses a throw-away node under TMPDIR (default: /var/tmp), and whichever peers are\n"
        "installed. All rows take a few minutes and about 4 GiB of memory; keep the machine\n"
        "quiet. The rows scale, forks, large-checkpoint and http run only if --only names them.",
    .example = "splox-node bench --only pooled,cold --rounds 20",
    .groups = {{"Options", kBenchOptions}},
    .run = Bench,
    .local_only = true,
};

}  // namespace splox::cli

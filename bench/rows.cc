#include "bench/rows.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "bench/builds.h"
#include "bench/checkpoints.h"
#include "bench/churn.h"
#include "bench/database.h"
#include "bench/http.h"
#include "bench/loop_probes.h"
#include "bench/node_probes.h"
#include "bench/peer_probes.h"
#include "bench/scale.h"
#include "bench/turns.h"
#include "cli/failure.h"

namespace splox::bench {
namespace {

constexpr TimedRow kTimedRows[] = {
    {.id = "pooled",
     .label = "Pooled sandbox, `true`",
     .prepare = PooledSandbox,
     .burst = 5,
     .await_ready = AwaitPooledSandbox,
     .peer = "bubblewrap",
     .targets = {0.25, 0.25}},
    {.id = "spare",
     .label = "Named with a harness, a Python tool",
     .prepare = SpareSandbox,
     .burst = 3,
     .await_ready = AwaitSpareSandbox,
     .peer = "bubblewrap",
     .targets = {1, 1}},
    {.id = "cold",
     .label = "Cold sandbox, `true`",
     .prepare = ColdSandbox,
     .burst = 5,
     .peer = "bubblewrap",
     .targets = {1.25, 1.25}},
    {.id = "image-large",
     .label = "Cold, on 51,200 files of 500 MiB",
     .prepare = ColdOnLargeImage,
     .burst = 5,
     .peer = "image-small",
     .targets = {1.1, 1.1}},
    {.id = "image-small", .label = "Cold, on one file", .prepare = ColdOnSmallImage, .burst = 5},
    {.id = "compute-exec",
     .label = "compute_exec(\"true\"), live",
     .prepare = ComputeExec,
     .peer = "spawn",
     .targets = {1.25, 1.25}},
    {.id = "compute-shell",
     .label = "compute_shell(\"true\"), live",
     .prepare = ComputeShell,
     .peer = "spawn",
     .targets = {0.5, 0}},
    {.id = "tool-plain",
     .label = "Own Python tool, 50 files",
     .prepare = OwnTool,
     .burst = 30,
     .peer = "spawn",
     .targets = {0.25, 0}},
    {.id = "tool-hooked",
     .label = "The same with a hook",
     .prepare = OwnToolWithHook,
     .burst = 30,
     .peer = "spawn"},
    {.id = "read-file",
     .label = "compute_read_file, 4 KiB",
     .prepare = ReadSmallFile,
     .burst = 30,
     .peer = "spawn",
     .targets = {0.25, 0}},
    {.id = "grep",
     .label = "compute_grep, 50,000 files",
     .prepare = Grep,
     .burst = 1,
     .peer = "rg",
     .targets = {1.2, 1.2}},
    {.id = "loop-round",
     .label = "A round of an agent's run",
     .prepare = LoopRound,
     .peer = "spawn",
     .targets = {3, 3}},
    {.id = "round-hooked",
     .label = "A round with all ten hooks",
     .prepare = HookedRound,
     .peer = "loop-round",
     .targets = {1.5, 1.5}},
    {.id = "round-watched",
     .label = "A round that changes nothing",
     .prepare = WatchedRound,
     .peer = "round-unwatched",
     .targets = {1.1, 1.1}},
    {.id = "round-unwatched", .label = "The same without checkpoints", .prepare = UnwatchedRound},
    {.id = "cli-fresh",
     .label = "CLI process, fresh sandbox",
     .prepare = CliFresh,
     .burst = 5,
     .await_ready = AwaitPooledSandbox,
     .peer = "bubblewrap",
     .targets = {0, 0.8}},
    {.id = "cli-live",
     .label = "CLI process, live sandbox",
     .prepare = CliLive,
     .peer = "runc-exec",
     .targets = {0, 0.15}},
    {.id = "spawn", .label = "posix_spawn of `bash -c true`", .prepare = BareSpawn},
    {.id = "floor", .label = "posix_spawn of `true`", .prepare = BareTrue},
    {.id = "rg", .label = "rg on the host", .prepare = HostRipgrep, .burst = 1},
    {.id = "bubblewrap", .label = "bubblewrap", .prepare = Bubblewrap, .burst = 5},
    {.id = "runc-run", .label = "runc run", .prepare = RuncRun, .burst = 2},
    {.id = "runc-exec", .label = "runc exec", .prepare = RuncExec, .burst = 2},
    {.id = "runsc-run", .label = "gVisor's runsc run", .prepare = RunscRun, .burst = 1},
    {.id = "runsc-exec", .label = "gVisor's runsc exec", .prepare = RunscExec, .burst = 1},
};

constexpr LoadRow kLoadRows[] = {
    {"loop-concurrent", "200 runs at once", ConcurrentRuns},
    {"loop-long", "A run of 1,000 rounds", LongRun},
    {"churn", "compute_exec while others come and go", ExecUnderChurn},
    {"turns", "The event loop's longest turn", LongestTurn},
    {"checkpoint", "3 of many files changed", CheckpointBesidePeers},
    {"build", "A cached build of 20 steps", CachedBuildBesideBuildah, /*only_if_named=*/true},
    {"http-command", "A command over HTTP", CommandOverHttp, /*only_if_named=*/true},
    {"http-files", "A file up and down over HTTP", FilesOverHttp, /*only_if_named=*/true},
    {"forks", "100 forks of those", ManyForks, /*only_if_named=*/true},
    {"database", "Steps after random writes", CheckpointBesideDatabase, /*only_if_named=*/true},
    {"large-checkpoint", "3 of ten times as many", CheckpointAtScale, /*only_if_named=*/true},
    {"scale", "Exec among many named sandboxes", ExecAtScale, /*only_if_named=*/true},
};

constexpr MemoryRow kMemoryRows[] = {
    {"memory-ephemeral", "Ephemeral", IdleEphemeral, 1536 << 10},
    {"memory-named", "Named", IdleNamed, 1536 << 10},
    {"memory-tool-host", "Ephemeral, with a tool host", IdleWithToolHost, 7 << 20},
};

std::set<std::string_view> MatchingIds(const std::string& name) {
  std::set<std::string_view> ids;
  std::string known;
  const auto consider = [&](std::string_view id, std::string_view peer) {
    if (id == name || id.starts_with(name + "-")) ids.insert({id, peer});
    known.append(known.empty() ? "" : ", ").append(id);
  };
  for (const TimedRow& row : kTimedRows) consider(row.id, row.peer);
  for (const LoadRow& row : kLoadRows) consider(row.id, "");
  for (const MemoryRow& row : kMemoryRows) consider(row.id, "");
  for (const WorkloadRow& row : WorkloadRows()) consider(row.id, "");
  if (ids.empty()) throw cli::BadValue("--only", name, "some of " + known);
  return ids;
}

}  // namespace

Selection SelectRows(std::span<const std::string> only) {
  std::set<std::string_view> ids;
  for (const std::string& list : only) {
    std::istringstream names(list);
    for (std::string name; std::getline(names, name, ',');) ids.merge(MatchingIds(name));
  }
  Selection selection;
  for (const TimedRow& row : kTimedRows) {
    if (only.empty() || ids.contains(row.id)) selection.timed.push_back(&row);
  }
  for (const LoadRow& row : kLoadRows) {
    if (only.empty() ? !row.only_if_named : ids.contains(row.id)) selection.loads.push_back(&row);
  }
  for (const MemoryRow& row : kMemoryRows) {
    if (only.empty() || ids.contains(row.id)) selection.memory.push_back(&row);
  }
  for (const WorkloadRow& row : WorkloadRows()) {
    if (only.empty() || ids.contains(row.id)) selection.workloads.push_back(&row);
  }
  return selection;
}

}  // namespace splox::bench

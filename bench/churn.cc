#include "bench/churn.h"

#include <atomic>
#include <cstdio>
#include <future>

#include "bench/node_probes.h"
#include "bench/peer_probes.h"
#include "bench/report.h"
#include "bench/rig.h"
#include "cli/program.h"

namespace splox::bench {
namespace {

constexpr double kTailTarget = 3;
constexpr int kChurnSamplesInARound = 50;
constexpr int kChurnTimeoutMs = 120'000;

// Returns how many sandboxes it has made and ended: ephemeral and named ones in turns.
uint32_t Churn(const Rig& rig, const std::atomic<bool>& enough) {
  const std::vector<std::string> steps[] = {rig.CliArgv({"exec", "--", "/bin/true"}),
                                            rig.CliArgv({"sandbox", "create", "passing"}),
                                            rig.CliArgv({"sandbox", "rm", "passing"})};
  uint32_t lives = 0;
  do {
    for (const auto& argv : steps) cli::Program(argv, rig.CliEnvironment()).Run(kChurnTimeoutMs);
    lives += 2;
  } while (!enough);
  return lives;
}

}  // namespace

Finding ExecUnderChurn(Rig& rig, LoadSize size) {
  Probe call = ComputeExecIn(rig, "steady"), spawn = BareSpawn(rig);
  std::vector<double> calls, spawns;
  std::atomic<bool> enough = false;
  auto churning = std::async(std::launch::async, Churn, std::cref(rig), std::cref(enough));
  KJ_DEFER(enough = true);
  for (uint32_t i = 0; i < size.rounds * kChurnSamplesInARound; ++i) {
    calls.push_back(call());
    spawns.push_back(spawn());
    rig.Flush();
  }
  enough = true;
  const uint32_t lives = churning.get();

  const double p50 = Percentile(calls, 50), p99 = Percentile(calls, 99);
  const double spawn_p50 = Percentile(spawns, 50), spawn_p99 = Percentile(spawns, 99);
  char sentence[200];
  snprintf(sentence, sizeof sentence,
           "p99 %.2f ms is %.2f× p50 (target ≤ %g×) over %zu calls and %u lives; a bare spawn's "
           "%.2f ms is %.2f×",
           p99, p99 / p50, kTailTarget, calls.size(), lives, spawn_p99, spawn_p99 / spawn_p50);
  return {{{"calls", calls.size()},
           {"lives", lives},
           {"p50_ms", p50},
           {"p99_ms", p99},
           {"spawn_p50_ms", spawn_p50},
           {"spawn_p99_ms", spawn_p99},
           {"target", kTailTarget}},
          sentence,
          p99 <= kTailTarget * p50};
}

}  // namespace splox::bench

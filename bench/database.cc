#include "bench/database.h"

#include <algorithm>
#include <cstdio>
#include <future>

#include "bench/rig.h"
#include "bench/stopwatch.h"
#include "bench/timing.h"
#include "cli/program.h"

namespace splox::bench {
namespace {

constexpr int kDatabaseTimeoutMs = 1'800'000;
constexpr uint64_t kBytesForOneWrite = (1ULL << 30) / 40'000;
constexpr double kLaterStepsTarget = 3, kStallTargetMs = 1000;

// A removed disk's space goes back to the host after the removal, so the neighbouring sandbox is
// timed for this much longer.
constexpr double kAftermathMs = 100;  // For each round.

// A sandbox with one large file, which has been checkpointed. Each time is of whole CLI processes.
class DatabaseSandbox {
 public:
  DatabaseSandbox(const Rig& rig, std::string name, uint64_t bytes)
      : rig_(rig), name_(std::move(name)), bytes_(bytes) {
    Cli({"sandbox", "create", name_});
    Step("yes | head -c " + std::to_string(bytes) + " > data");
  }

  void WriteAtRandom() {
    Inside("python3 -c 'import os, random\nrandom.seed(" + std::to_string(steps_) +
           ")\nfor _ in range(" + std::to_string(bytes_ / kBytesForOneWrite) +
           "): os.pwrite(1, os.urandom(4096), random.randrange(" + std::to_string(bytes_ / 4096) +
           ") * 4096)\nos.fsync(1)' 1<> data");
  }

  // A command and its checkpoint.
  double Step(const std::string& script = "echo $$ > note") {
    const double ran = Inside(script);
    return ran + Cli({"checkpoint", "create", name_, std::to_string(steps_++)});
  }

  double Inside(const std::string& script) {
    return Cli({"exec", "-s", name_, "--", "/bin/sh", "-ec", script});
  }

  double Remove() { return Cli({"sandbox", "rm", name_}); }

 private:
  double Cli(std::initializer_list<std::string> words) {
    const cli::Program program(rig_.CliArgv(words), rig_.CliEnvironment());
    const Stopwatch watch;
    program.Run(kDatabaseTimeoutMs);
    return watch.Milliseconds();
  }

  const Rig& rig_;
  const std::string name_;
  const uint64_t bytes_;
  uint32_t steps_ = 0;
};

// Returns the longest step of `neighbour` during the removal of `removed`, and for a while
// afterwards.
double LongestStall(Rig& rig, DatabaseSandbox& removed, DatabaseSandbox& neighbour,
                    uint32_t rounds) {
  auto removing = std::async(std::launch::async, [&] { removed.Remove(); });
  double longest = 0;
  const auto step = [&] {
    longest = std::max(longest, neighbour.Step("echo $$ > note; sync note"));
    rig.Sleep(kQuietMs);
  };
  while (removing.wait_for(std::chrono::seconds(0)) != std::future_status::ready) step();
  removing.get();
  for (const Stopwatch since; since.Milliseconds() < rounds * kAftermathMs;) step();
  return longest;
}

}  // namespace

Finding CheckpointBesideDatabase(Rig& rig, LoadSize size) {
  DatabaseSandbox clean(rig, "clean", size.stream_bytes), used(rig, "used", size.stream_bytes);
  used.WriteAtRandom();
  const double first_ms = used.Step();
  double clean_ms = 0, used_ms = 0;
  for (uint32_t round = 0; round < size.rounds; ++round) {
    rig.Sleep(kQuietMs);
    used_ms += used.Step() / size.rounds;
    rig.Sleep(kQuietMs);
    clean_ms += clean.Step() / size.rounds;
  }
  used.WriteAtRandom();  // So that it is at its most fragmented.
  const double stall_ms = LongestStall(rig, used, clean, size.rounds);
  clean.Remove();
  char sentence[240];
  snprintf(sentence, sizeof sentence,
           "the first step %.0f ms; later ones %.1f ms, %.2f× a clean disk's (target ≤ %g×); a "
           "neighbour's longest step during the removal %.0f ms (≤ %g)",
           first_ms, used_ms, used_ms / clean_ms, kLaterStepsTarget, stall_ms, kStallTargetMs);
  return {{{"first_step_ms", first_ms},
           {"later_step_ms", used_ms},
           {"clean_step_ms", clean_ms},
           {"longest_neighbour_step_ms", stall_ms}},
          sentence,
          used_ms <= kLaterStepsTarget * clean_ms && stall_ms <= kStallTargetMs};
}

}  // namespace splox::bench

#include "bench/checkpoints.h"

#include <algorithm>
#include <cstdio>

#include "bench/report.h"
#include "bench/rig.h"
#include "bench/stopwatch.h"
#include "cli/program.h"
#include "cli/sandboxes/choice.h"

namespace splox::bench {
namespace {

constexpr int kScriptTimeoutMs = 1'800'000;
constexpr uint32_t kFilesOfADirectory = 100, kBytesOfAFile = 6000;
constexpr uint32_t kForks = 100;
constexpr uint32_t kMostCopies = 7;  // Each takes seconds.
constexpr double kCheckpointTarget = 0.01, kForkTarget = 0.02, kGrowthTarget = 2, kForksTarget = 1;

// Every file differs from the others.
std::string MakeFilesScript(uint32_t files) {
  return "mkdir tree; for d in $(seq " + std::to_string((files - 1) / kFilesOfADirectory + 1) +
         "); do mkdir tree/$d; seq -f %09.0f ${d}00000 ${d}59999 | split -b 6000 - tree/$d/; done";
}

std::string ChangeScript(uint32_t round) {
  return "for f in aa ab ac; do { echo " + std::to_string(round) +
         "; seq 1400; } > tree/1/$f; done";
}

double TimeProgram(Rig& rig, std::vector<std::string> argv) {
  std::vector<std::string> env = rig.CliEnvironment();
  env.push_back("HOME=" + rig.directory().string());
  const cli::Program program(std::move(argv), std::move(env));
  rig.Flush();
  const Stopwatch watch;
  program.Run(kScriptTimeoutMs);
  return watch.Milliseconds();
}

double TimeOnHost(Rig& rig, const std::string& script) {
  return TimeProgram(rig, {"/bin/sh", "-ec", "cd; " + script});
}

// A sandbox whose files have been checkpointed once. Each figure is of whole CLI processes.
class Project {
 public:
  Project(Rig& rig, std::string name, uint32_t files) : rig_(rig), name_(std::move(name)) {
    Cli({"sandbox", "create", name_});
    Inside(MakeFilesScript(files));
    first_ms = Cli({"checkpoint", "create", name_, "first"});
  }

  void Round(uint32_t round) {
    Inside(ChangeScript(2 * round));
    rig_.Sleep(kQuietMs);
    checkpoint_ms.push_back(Cli({"checkpoint", "create", name_, std::to_string(round)}));
    Inside(ChangeScript(2 * round + 1));
    rig_.Sleep(kQuietMs);
    fork_ms.push_back(Fork("fork"));
    Cli({"sandbox", "rm", "fork"});
    rig_.Settle();
  }

  double Fork(const std::string& name) {
    const double forked = Cli({"sandbox", "fork", name_, name});
    return forked + Cli({"exec", "-s", name, "--", "cat", "tree/1/aa"});
  }

  double Cli(std::initializer_list<std::string> words) {
    return TimeProgram(rig_, rig_.CliArgv(words));
  }
  void Remove() { Cli({"sandbox", "rm", name_}); }

  double first_ms;
  std::vector<double> checkpoint_ms, fork_ms;

 private:
  void Inside(const std::string& script) {
    Cli({"exec", "-s", name_, "--", "/bin/sh", "-ec", script});
  }

  Rig& rig_;
  const std::string name_;
};

double FreeBytes(Rig& rig) {
  TimeOnHost(rig, "sync");
  const auto status = rig.Wait(rig.node().statusRequest().send());
  return static_cast<double>(status.getStatus().getCapacity().getFreeBytes());
}

}  // namespace

Finding CheckpointBesidePeers(Rig& rig, LoadSize size) {
  const std::string commit =
      "cd tree; git add -A; git -c gc.auto=0 -c user.name=bench -c user.email=bench@localhost "
      "commit -qm files";
  // The repository lies beside the tree, so that it is not copied.
  TimeOnHost(rig,
             MakeFilesScript(size.files) + "; git init -q --separate-git-dir git tree; " + commit);
  Project project(rig, "project", size.files);
  std::vector<double> copy_ms, git_ms;
  for (uint32_t round = 0; round < size.rounds; ++round) {
    TimeOnHost(rig, "sync");
    project.Round(round);
    TimeOnHost(rig, ChangeScript(round));
    git_ms.push_back(TimeOnHost(rig, commit));
    if (round % (size.rounds / kMostCopies + 1) != 0) continue;
    copy_ms.push_back(TimeOnHost(rig, "cp -a tree copy" + std::to_string(round)));
  }
  TimeOnHost(rig, "rm -r tree git copy*");
  project.Remove();
  const double checkpoint = Percentile(project.checkpoint_ms, 50),
               fork = Percentile(project.fork_ms, 50);
  const double copy = Percentile(copy_ms, 50), git = Percentile(git_ms, 50);
  char sentence[240];
  snprintf(sentence, sizeof sentence,
           "checkpoint %.1f ms, %.4f× cp -a (target ≤ %g×) and %.2f× git (< 1×); fork to first "
           "command %.1f ms, %.4f× cp -a (≤ %g×)",
           checkpoint, checkpoint / copy, kCheckpointTarget, checkpoint / git, fork, fork / copy,
           kForkTarget);
  return {{{"files", size.files},
           {"first_checkpoint_ms", project.first_ms},
           {"checkpoint_ms", checkpoint},
           {"fork_ms", fork},
           {"copy_ms", copy},
           {"git_ms", git}},
          sentence,
          checkpoint <= kCheckpointTarget * copy && checkpoint < git && fork <= kForkTarget * copy};
}

Finding CheckpointAtScale(Rig& rig, LoadSize size) {
  Project small(rig, "small", size.files), large(rig, "large", 10 * size.files);
  for (uint32_t round = 0; round < size.rounds; ++round) {
    for (Project* project : {&small, &large}) project->Round(round);
  }
  for (Project* project : {&small, &large}) project->Remove();
  const double checkpoint = Percentile(large.checkpoint_ms, 50),
               fork = Percentile(large.fork_ms, 50);
  const double checkpoint_growth = checkpoint / Percentile(small.checkpoint_ms, 50);
  const double fork_growth = fork / Percentile(small.fork_ms, 50);
  char sentence[200];
  snprintf(sentence, sizeof sentence,
           "checkpoint %.1f ms and fork %.1f ms, %.2f× and %.2f× those with a tenth (target ≤ %g×)",
           checkpoint, fork, checkpoint_growth, fork_growth, kGrowthTarget);
  return {{{"files", 10 * size.files},
           {"checkpoint_ms", checkpoint},
           {"fork_ms", fork},
           {"checkpoint_ratio", checkpoint_growth},
           {"fork_ratio", fork_growth}},
          sentence,
          std::max(checkpoint_growth, fork_growth) <= kGrowthTarget};
}

Finding ManyForks(Rig& rig, LoadSize size) {
  Project project(rig, "project", size.files);
  const double before = FreeBytes(rig);
  for (uint32_t i = 0; i < kForks; ++i) project.Fork("fork" + std::to_string(i));
  const double taken = before - FreeBytes(rig);
  for (uint32_t i = 0; i < kForks; ++i) project.Cli({"sandbox", "rm", "fork" + std::to_string(i)});
  project.Remove();
  const double ratio = taken / size.files / kBytesOfAFile;
  char sentence[200];
  snprintf(sentence, sizeof sentence, "%.0f MiB of the store in all, %.2f× one copy (target ≤ %g×)",
           taken / (1 << 20), ratio, kForksTarget);
  return {{{"forks", kForks}, {"bytes", taken}, {"ratio", ratio}}, sentence, ratio <= kForksTarget};
}

}  // namespace splox::bench

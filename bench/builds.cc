#include "bench/builds.h"

#include <algorithm>

#include "bench/peer_probes.h"
#include "bench/rig.h"
#include "cli/node/locations.h"
#include "cli/program.h"

namespace splox::bench {
namespace {

constexpr uint32_t kMostBuildRounds = 7;
constexpr int kGroupsOfSteps = 4;  // Each has four steps, and four more come before them.
constexpr double kBuildTarget = 0.25;

std::string WriteBuildContext(Rig& rig) {
  std::string steps =
      "FROM scratch\nCOPY busybox /bin/\nRUN [\"/bin/busybox\", \"--install\", \"-s\", "
      "\"/bin\"]\nWORKDIR /app\n";
  for (int group = 0; group < kGroupsOfSteps; ++group) {
    const std::string name = "part" + std::to_string(group);
    for (int file = 0; file < 50; ++file)
      rig.WriteFile("context/" + name + "/" += std::to_string(file), std::string(4096, 'x'));
    steps += kj::str("COPY ", name, " ", name, "\nENV PART=", name,
                     "\nRUN cat $PART/* > $PART.all\nRUN md5sum $PART.all >> sums\n")
                 .cStr();
  }
  const std::filesystem::path context = rig.WriteFile("context/Dockerfile", steps).parent_path();
  std::filesystem::copy_file(cli::FindProgram("busybox"), context / "busybox");
  return context;
}

}  // namespace

Finding CachedBuildBesideBuildah(Rig& rig, LoadSize size) {
  const std::string context = WriteBuildContext(rig), store = rig.directory() / "buildah";
  // Its mounts end with its own mount namespace.
  Probe probes[] = {
      WholeProcess(rig.CliArgv({"image", "build", context}), rig.CliEnvironment()),
      WholeProcess({cli::FindProgram("unshare"), "--mount", cli::FindProgram("buildah"), "--root",
                    store + "/root", "--runroot", store + "/run", "--storage-driver", "overlay",
                    "build", "--layers", "--isolation", "chroot", "--tag", "app", context},
                   {"PATH=" + cli::SearchPath()})};
  const uint32_t rounds = std::min(size.rounds, kMostBuildRounds);
  std::vector<double> times[2];
  for (uint32_t round = 0; round <= rounds; ++round) {
    for (size_t i = 0; i < 2; ++i) times[i].push_back(probes[i]());
  }
  for (std::vector<double>& each : times) std::sort(each.begin() + 1, each.end());
  const double ours = times[0][1 + rounds / 2], theirs = times[1][1 + rounds / 2],
               ratio = ours / theirs;
  char sentence[200];
  snprintf(sentence, sizeof sentence,
           "%.0f ms, %.3f× buildah's %.0f ms (target ≤ %g×); the first build took %.2f× as long as "
           "buildah's",
           ours, ratio, theirs, kBuildTarget, times[0][0] / times[1][0]);
  return {{{"ms", ours},
           {"buildah_ms", theirs},
           {"ratio", ratio},
           {"first_ms", times[0][0]},
           {"buildah_first_ms", times[1][0]}},
          sentence,
          ratio <= kBuildTarget};
}

}  // namespace splox::bench

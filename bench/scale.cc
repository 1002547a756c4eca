#include "bench/scale.h"

#include <algorithm>
#include <array>
#include <cstdio>

#include "bench/footprint.h"
#include "bench/node_probes.h"
#include "bench/report.h"
#include "bench/rig.h"
#include "cli/sandboxes/choice.h"

namespace splox::bench {
namespace {

constexpr double kScaleTarget = 1.2;
constexpr int kScaleBurst = 20;
constexpr MemoryRow kScaleSandbox{.id = "scale", .make = IdleNamed};
constexpr char kOnlySandbox[] = "only";

class Series {
 public:
  explicit Series(Probe probe) : probe_(std::move(probe)) {}

  void Visit(Rig& rig) {
    rig.Sleep(kQuietMs);
    samples_[kAfterQuiet].push_back(probe_());
    for (int i = 0; i < kScaleBurst; ++i) {
      rig.Flush();
      samples_[kBackToBack].push_back(probe_());
    }
  }

  double Median(Pace pace) const { return Percentile(samples_[pace], 50); }

 private:
  Probe probe_;
  std::array<std::vector<double>, std::size(kPaces)> samples_;
};

struct ScaleSeries {
  Series before;   // In the second node's only sandbox, before the others exist.
  Series only;     // The same, in turns with the next two.
  Series among;    // In one of the many.
  Series in_turn;  // In another of them each time, whose memory no processor has cached.
};

Finding Judge(const ScaleSeries& all, uint32_t sandboxes, double bytes_each) {
  const auto ratio = [&all](const Series& series, Pace pace) {
    return series.Median(pace) / all.only.Median(pace);
  };
  const double hot = ratio(all.among, kBackToBack), quiet = ratio(all.among, kAfterQuiet);
  const double turn_hot = ratio(all.in_turn, kBackToBack);
  const double turn_quiet = ratio(all.in_turn, kAfterQuiet);
  char sentence[200];
  snprintf(sentence, sizeof sentence,
           "%u at %.2f MiB each; p50 %.2f× that with one, %.2f× after quiet (target ≤ %g×); in "
           "each in turn %.2f× and %.2f×",
           sandboxes, bytes_each / (1 << 20), hot, quiet, kScaleTarget, turn_hot, turn_quiet);
  return {{{"sandboxes", sandboxes},
           {"bytes_each", bytes_each},
           {"before_ms", all.before.Median(kBackToBack)},
           {"only_ms", all.only.Median(kBackToBack)},
           {"among_ms", all.among.Median(kBackToBack)},
           {"ratio", hot},
           {"in_turn_ratio", turn_hot},
           {"quiet_before_ms", all.before.Median(kAfterQuiet)},
           {"quiet_only_ms", all.only.Median(kAfterQuiet)},
           {"quiet_among_ms", all.among.Median(kAfterQuiet)},
           {"quiet_ratio", quiet},
           {"quiet_in_turn_ratio", turn_quiet},
           {"target", kScaleTarget}},
          sentence,
          std::max(hot, quiet) <= kScaleTarget};
}

}  // namespace

Finding ExecAtScale(Rig& rig, LoadSize size) {
  rpc::Node::Client second = rig.StartSecondNode();
  rig.Wait(cli::CreateSandbox(second, kOnlySandbox, {}).inspectRequest().send());
  IdleSandboxes idle(rig);
  size_t turn = 0;
  const auto only = [&] { return TimeExec(rig, second, kOnlySandbox); };
  const auto among = [&] { return TimeExec(rig, rig.node(), idle.names()[size.sandboxes / 2]); };
  const auto in_turn = [&] {
    return TimeExec(rig, rig.node(), idle.names()[turn++ % size.sandboxes]);
  };
  ScaleSeries all{Series(only), Series(only), Series(among), Series(in_turn)};

  for (uint32_t round = 0; round < size.rounds; ++round) all.before.Visit(rig);
  const int64_t bytes_each = idle.Fill(kScaleSandbox, size.sandboxes);
  for (uint32_t round = 0; round < size.rounds; ++round) {
    for (Series* series : {&all.only, &all.among, &all.in_turn}) series->Visit(rig);
  }
  idle.Remove();
  return Judge(all, size.sandboxes, static_cast<double>(bytes_each));
}

}  // namespace splox::bench

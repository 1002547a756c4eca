// The methods of Checkpoints that keep automatic checkpoints within their count and space.

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"
#include "supervisor/checkpoints/checkpoints.h"

namespace splox {
namespace {

// Measuring reads every checkpoint's extents, so it is given about a twentieth of the time.
constexpr double kRestsForOneTrim = 20;

}  // namespace

Task<void> Checkpoints::TrimOnce(Sandbox& sandbox) {
  const std::vector<RemovableCheckpoint> removable = co_await FindRemovable(sandbox);
  const std::vector<CheckpointRecord> excess = ChooseBeyondLimits(removable, config_.checkpoints);
  co_await Remove(excess);
}

Task<void> Checkpoints::TrimWhileDue(SandboxPtr sandbox) {
  auto& state = sandbox->disk().trimming;
  state.is_running = true;
  KJ_DEFER(state.is_running = false);
  co_await loop_.After(0.05);  // Lets the caller record the step that the checkpoint belongs to.
  while (std::exchange(state.is_due, false)) {
    const int64_t began = NowMilliseconds();
    try {
      co_await TrimOnce(*sandbox);
    } catch (...) {
      log::Warning("cannot remove old checkpoints of ", sandbox->name(), ": ", CurrentFailure());
    }
    const auto seconds = static_cast<double>(NowMilliseconds() - began) / 1000;
    co_await loop_.After(std::clamp(seconds * kRestsForOneTrim, 0.05, 10.0));
  }
}

Task<std::vector<RemovableCheckpoint>> Checkpoints::FindRemovable(Sandbox& sandbox) {
  CheckpointStore& store = store_.checkpoints();
  const CheckpointRanking ranking =
      RankCheckpoints(store.Of(sandbox.id()), store.LatestStartIn(sandbox.id()));
  std::vector<RemovableCheckpoint> removable;
  if (ranking.first_removable == ranking.records.size()) co_return removable;
  const std::vector<uint64_t> sizes = co_await Measure(sandbox, ranking.records);
  for (size_t i = ranking.first_removable; i < ranking.records.size(); ++i) {
    const CheckpointRecord& record = ranking.records[i];
    removable.push_back({record, sizes[i], i - ranking.first_automatic,
                         disks_.files().pins().IsPinned(record.disk)});
  }
  co_return removable;
}

void Checkpoints::Trim(std::shared_ptr<Sandbox> sandbox) {
  auto& state = sandbox->disk().trimming;
  state.is_due = true;
  if (!state.is_running) loop_.Detach(TrimWhileDue(std::move(sandbox)));
}

}  // namespace splox

#include "supervisor/checkpoints/trim.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"
#include "supervisor/checkpoints/checkpoints.h"

namespace splox {
namespace {

// Measuring reads every checkpoint's extents, so it is given about a twentieth of the time.
constexpr double kRestsForOneTrim = 20;

Task<void> TrimOnce(Sandbox& sandbox) {
  const CheckpointConfig& most = sandbox.site().config.checkpoints;
  const std::vector<Expendable> expendable = co_await ExpendableCheckpoints(sandbox);
  std::vector<CheckpointRecord> excess;
  for (uint64_t bytes = 0; const Expendable& each : expendable) {
    bytes += each.bytes;
    if (each.newer >= most.keep || bytes > most.space) excess.push_back(each.record);
  }
  co_await RemoveCheckpoints(sandbox.site(), excess);
}

Task<void> TrimWhileDue(SandboxPtr sandbox) {
  auto& state = sandbox->disk().trimming;
  EventLoop& loop = sandbox->site().loop;
  state.is_running = true;
  KJ_DEFER(state.is_running = false);
  co_await loop.After(0.05);  // The step is noted first.
  while (std::exchange(state.is_due, false)) {
    const int64_t began = NowMilliseconds();
    try {
      co_await TrimOnce(*sandbox);
    } catch (...) {
      log::Warning("cannot remove old checkpoints of ", sandbox->name(), ": ", CurrentFailure());
    }
    const auto seconds = static_cast<double>(NowMilliseconds() - began) / 1000;
    co_await loop.After(std::clamp(seconds * kRestsForOneTrim, 0.05, 10.0));
  }
}

}  // namespace

Task<std::vector<Expendable>> ExpendableCheckpoints(Sandbox& sandbox) {
  Site& site = sandbox.site();
  std::vector<Expendable> expendable;
  std::vector<CheckpointRecord> records = site.checkpoints.Of(sandbox.id());
  std::ranges::reverse(records);
  const auto automatic = std::stable_partition(records.begin(), records.end(),
                                               std::not_fn(&CheckpointRecord::automatic));
  if (automatic == records.end()) co_return expendable;
  std::set<std::string> spared{automatic->disk, site.checkpoints.LatestStartIn(sandbox.id())};
  const auto undo = std::ranges::find_if(records, &CheckpointRecord::undoes);
  if (undo != records.end()) spared.insert(undo->disk);
  const auto is_spared = [&](auto& record) { return spared.contains(record.disk); };
  const size_t first = automatic - records.begin();
  const size_t unspared =
      std::stable_partition(automatic, records.end(), is_spared) - records.begin();
  if (unspared == records.size()) co_return expendable;

  const std::vector<uint64_t> sizes = co_await MeasureCheckpoints(sandbox, records);
  for (size_t i = unspared; i < records.size(); ++i) {
    expendable.push_back({records[i], sizes[i], i - first});
  }
  co_return expendable;
}

void TrimCheckpoints(std::shared_ptr<Sandbox> sandbox) {
  auto& state = sandbox->disk().trimming;
  EventLoop& loop = sandbox->site().loop;
  state.is_due = true;
  if (!state.is_running) loop.Detach(TrimWhileDue(std::move(sandbox)));
}

}  // namespace splox

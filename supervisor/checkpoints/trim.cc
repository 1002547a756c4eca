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
  const CheckpointConfig& most = config_.checkpoints;
  const std::vector<Expendable> expendable = co_await FindExpendable(sandbox);
  std::vector<CheckpointRecord> excess;
  for (uint64_t bytes = 0; const Expendable& each : expendable) {
    bytes += each.bytes;
    if (each.newer >= most.keep || bytes > most.space) excess.push_back(each.record);
  }
  co_await Remove(excess);
}

Task<void> Checkpoints::TrimWhileDue(SandboxPtr sandbox) {
  auto& state = sandbox->disk().trimming;
  state.is_running = true;
  KJ_DEFER(state.is_running = false);
  co_await loop_.After(0.05);  // The step is noted first.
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

Task<std::vector<Expendable>> Checkpoints::FindExpendable(Sandbox& sandbox) {
  std::vector<Expendable> expendable;
  std::vector<CheckpointRecord> records = store_.checkpoints().Of(sandbox.id());
  std::ranges::reverse(records);
  const auto automatic = std::stable_partition(records.begin(), records.end(),
                                               std::not_fn(&CheckpointRecord::automatic));
  if (automatic == records.end()) co_return expendable;
  std::set<std::string> spared{automatic->disk, store_.checkpoints().LatestStartIn(sandbox.id())};
  const auto undo = std::ranges::find_if(records, &CheckpointRecord::undoes);
  if (undo != records.end()) spared.insert(undo->disk);
  const auto is_spared = [&](auto& record) { return spared.contains(record.disk); };
  const size_t first = automatic - records.begin();
  const size_t unspared =
      std::stable_partition(automatic, records.end(), is_spared) - records.begin();
  if (unspared == records.size()) co_return expendable;

  const std::vector<uint64_t> sizes = co_await Measure(sandbox, records);
  for (size_t i = unspared; i < records.size(); ++i) {
    expendable.push_back({records[i], sizes[i], i - first});
  }
  co_return expendable;
}

void Checkpoints::Trim(std::shared_ptr<Sandbox> sandbox) {
  auto& state = sandbox->disk().trimming;
  state.is_due = true;
  if (!state.is_running) loop_.Detach(TrimWhileDue(std::move(sandbox)));
}

}  // namespace splox

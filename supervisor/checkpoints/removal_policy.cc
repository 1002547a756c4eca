#include "supervisor/checkpoints/removal_policy.h"

#include <algorithm>
#include <functional>
#include <set>

namespace splox {

constexpr uint64_t kBytesNotWorthFreeing = 8 << 20;

CheckpointRanking RankCheckpoints(std::vector<CheckpointRecord> records,
                                  const std::string& latest_run_start) {
  std::ranges::reverse(records);
  const auto automatic = std::stable_partition(records.begin(), records.end(),
                                               std::not_fn(&CheckpointRecord::automatic));
  std::set<std::string> spared{latest_run_start};
  if (automatic != records.end()) spared.insert(automatic->disk);
  const auto undo = std::ranges::find_if(records, &CheckpointRecord::undoes);
  if (undo != records.end()) spared.insert(undo->disk);
  const auto removable = std::stable_partition(
      automatic, records.end(), [&](const auto& record) { return spared.contains(record.disk); });
  const size_t first_automatic = automatic - records.begin();
  const size_t first_removable = removable - records.begin();
  return {std::move(records), first_automatic, first_removable};
}

std::vector<CheckpointRecord> ChooseBeyondLimits(std::span<const RemovableCheckpoint> removable,
                                                 const CheckpointConfig& limits) {
  std::vector<CheckpointRecord> excess;
  for (uint64_t bytes = 0; const RemovableCheckpoint& each : removable) {
    bytes += each.bytes;
    if (each.rank >= limits.keep || bytes > limits.space) excess.push_back(each.record);
  }
  return excess;
}

std::vector<RemovableCheckpoint> ChooseToFreeSpace(
    std::span<const std::vector<RemovableCheckpoint>> by_sandbox, uint64_t wanted_bytes) {
  std::vector<RemovableCheckpoint> candidates;
  for (const std::vector<RemovableCheckpoint>& removable : by_sandbox) {
    for (uint64_t bytes = 0; const RemovableCheckpoint& each : removable) {
      bytes += each.bytes;
      if (bytes >= kBytesNotWorthFreeing && !each.is_pinned) candidates.push_back(each);
    }
  }
  std::ranges::reverse(candidates);  // This orders the checkpoints of one millisecond.
  std::ranges::stable_sort(candidates, {}, [](const auto& each) { return each.record.created_at; });
  size_t count = 0;
  for (uint64_t freed = 0; count < candidates.size() && freed < wanted_bytes; ++count) {
    freed += candidates[count].bytes;
  }
  candidates.resize(count);
  return candidates;
}

}  // namespace splox

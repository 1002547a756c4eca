#include "supervisor/checkpoints/reclaim.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/quantities.h"

namespace splox {
namespace {

// Measuring reads every checkpoint's extents. After a search that finds nothing, the next one waits
// this many times as long as that search took.
constexpr int64_t kRestsForOneSearch = 10;

using RemovableBySandbox = std::vector<std::vector<RemovableCheckpoint>>;

Task<RemovableBySandbox> FindRemovableOfAll(EventLoop& loop, Checkpoints& checkpoints,
                                            Sandboxes& sandboxes) {
  RemovableBySandbox all;
  for (const SandboxPtr& sandbox : sandboxes.List()) {
    if (sandbox->identity().ephemeral) continue;
    std::vector<RemovableCheckpoint> own = co_await checkpoints.FindRemovable(*sandbox);
    all.push_back(std::move(own));
    co_await loop.After(0);
  }
  co_return all;
}

Task<void> RemoveOldest(EventLoop& loop, Space& space, Checkpoints& checkpoints,
                        Sandboxes& sandboxes, uint64_t wanted, int64_t& rests_until) {
  const int64_t began = NowMilliseconds();
  if (began < rests_until) co_return;
  const RemovableBySandbox removable = co_await FindRemovableOfAll(loop, checkpoints, sandboxes);
  std::vector<CheckpointRecord> oldest;
  uint64_t bytes = 0;
  for (const RemovableCheckpoint& each : ChooseToFreeSpace(removable, wanted)) {
    oldest.push_back(each.record);
    bytes += each.bytes;
  }
  if (oldest.empty()) {
    rests_until = began + (NowMilliseconds() - began) * kRestsForOneSearch;
    co_return;
  }
  log::Warning("the store is low, so ", oldest.size(), " automatic checkpoints of ",
               FormatSize(bytes), " are removed");
  space.being_freed = bytes;
  KJ_DEFER(space.being_freed = 0);
  co_await checkpoints.Remove(oldest);
}

}  // namespace

ReclaimSpace ReclaimFromCheckpoints(EventLoop& loop, Space& space, Checkpoints& checkpoints,
                                    Sandboxes& sandboxes) {
  return [&loop, &space, &checkpoints, &sandboxes,
          rests_until = std::make_shared<int64_t>()](uint64_t bytes) {
    return RemoveOldest(loop, space, checkpoints, sandboxes, bytes, *rests_until);
  };
}

}  // namespace splox

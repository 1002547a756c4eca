#include "supervisor/checkpoints/give_way.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"
#include "base/quantities.h"
#include "supervisor/store/pinning.h"

namespace splox {
namespace {

// Measuring reads every checkpoint's extents. When it finds nothing, it rests this much longer.
constexpr int64_t kRestsForOneSearch = 10;

// A sandbox keeps its newest checkpoints as long as they hold less than this together.
constexpr uint64_t kNextToNothing = 8 << 20;

// Of all sandboxes, oldest first.
Task<std::vector<Expendable>> FindWorthRemoving(EventLoop& loop, Checkpoints& checkpoints,
                                                Sandboxes& sandboxes) {
  std::vector<Expendable> all;
  for (const SandboxPtr& sandbox : sandboxes.List()) {
    if (sandbox->identity().ephemeral) continue;
    const std::vector<Expendable> own = co_await checkpoints.FindExpendable(*sandbox);
    uint64_t bytes = 0;
    std::ranges::copy_if(own, std::back_inserter(all),
                         [&](auto& each) { return (bytes += each.bytes) >= kNextToNothing; });
    co_await loop.After(0);
  }
  // These would free nothing, so one after another all of them would be removed in vain.
  std::erase_if(all, [](const Expendable& each) { return IsBeingRead(each.record.disk); });
  std::ranges::reverse(all);
  std::ranges::stable_sort(all, {}, [](auto& each) { return each.record.created_at; });
  co_return all;
}

Task<void> RemoveOldest(EventLoop& loop, Space& space, Checkpoints& checkpoints,
                        Sandboxes& sandboxes, uint64_t wanted, int64_t& rests_until) {
  const int64_t began = NowMilliseconds();
  if (began < rests_until) co_return;
  const std::vector<Expendable> found = co_await FindWorthRemoving(loop, checkpoints, sandboxes);
  if (found.empty()) {
    rests_until = began + (NowMilliseconds() - began) * kRestsForOneSearch;
    co_return;
  }
  std::vector<CheckpointRecord> oldest;
  uint64_t bytes = 0;
  for (auto next = found.begin(); next != found.end() && bytes < wanted; ++next) {
    oldest.push_back(next->record);
    bytes += next->bytes;
  }
  log::Warning("the store is low, so ", oldest.size(), " automatic checkpoints of ",
               FormatSize(bytes), " are removed");
  space.being_freed = bytes;
  KJ_DEFER(space.being_freed = 0);
  co_await checkpoints.Remove(oldest);
}

}  // namespace

GiveWay CheckpointsGiveWay(EventLoop& loop, Space& space, Checkpoints& checkpoints,
                           Sandboxes& sandboxes) {
  return [&loop, &space, &checkpoints, &sandboxes,
          rests_until = std::make_shared<int64_t>()](uint64_t bytes) {
    return RemoveOldest(loop, space, checkpoints, sandboxes, bytes, *rests_until);
  };
}

}  // namespace splox

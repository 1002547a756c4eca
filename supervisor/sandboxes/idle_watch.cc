#include "supervisor/sandboxes/idle_watch.h"

#include <algorithm>
#include <utility>

namespace splox {

constexpr double kBusyShare = 0.01, kLongestLookGap = 30;

void IdleWatch::Start(jail::Jail& jail, double seconds) {
  if (seconds == 0) return;
  watching_ = AwaitIdle(jail, seconds)
                  .Promise()
                  .then([this] { on_idle_(); })
                  .eagerlyEvaluate([](kj::Exception&&) {});  // The sandbox's cgroup has gone.
}

void IdleWatch::Release() {
  --holds_;
  Touch();
}

Task<void> IdleWatch::AwaitIdle(jail::Jail& jail, double seconds) {
  const double gap = std::min(seconds / 4, kLongestLookGap);
  const auto cpu_seconds = [&jail] {
    return static_cast<double>(jail.ReadUsage().cpu_microseconds) / 1e6;
  };
  Touch();
  for (double used = cpu_seconds(); !IsIdle(seconds);) {
    co_await jail.loop().After(gap);
    const double before = std::exchange(used, cpu_seconds());
    if (used - before > gap * kBusyShare) Touch();
  }
}

}  // namespace splox

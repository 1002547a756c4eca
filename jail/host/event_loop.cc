#include "jail/host/event_loop.h"

#include <algorithm>
#include <thread>

#include "jail/check.h"

namespace splox {

EventLoop::EventLoop(std::function<void(kj::StringPtr)> on_failure)
    : on_failure_(std::move(on_failure)) {}

kj::Promise<void> EventLoop::After(double seconds) {
  constexpr double kLongest = 1e9;  // Still fits the clock.
  const auto nanoseconds = static_cast<int64_t>(std::min(seconds, kLongest) * 1e9);
  return port().getTimer().atTime(kj::systemPreciseMonotonicClock().now() +
                                  nanoseconds * kj::NANOSECONDS);
}

kj::Promise<bool> EventLoop::Within(double seconds, kj::Promise<void> promise) {
  return promise.then([] { return true; }).exclusiveJoin(After(seconds).then([] { return false; }));
}

kj::Promise<void> EventLoop::OnThread(kj::Function<void()> work) {
  auto [promise, fulfiller] = kj::newPromiseAndCrossThreadFulfiller<void>();
  // Behind a pointer, since std::thread holds nothing whose destructor may throw.
  auto job = std::make_unique<std::pair<decltype(work), decltype(fulfiller)>>(kj::mv(work),
                                                                              kj::mv(fulfiller));
  std::thread([job = std::move(job)] {
    auto& [work, fulfiller] = *job;
    try {
      work();
      fulfiller->fulfill();
    } catch (...) {
      const std::string failure = CurrentFailure();
      fulfiller->rejectIfThrows([&failure] { Fail(failure); });
    }
  }).detach();
  return kj::mv(promise);
}

}  // namespace splox

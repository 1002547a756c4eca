#include "base/event_loop.h"

#include <algorithm>
#include <future>
#include <thread>

#include "base/check.h"

namespace splox {
namespace {

// KJ sets up I/O only together with an event loop, which it binds to the calling thread and whose
// turns cannot be timed. So another thread sets it up, and that loop never runs and never ends.
kj::AsyncIoContext& IoWithoutLoop() {
  static auto* const io = std::async(std::launch::async, [] {
                            return new kj::AsyncIoContext(kj::setupAsyncIo());
                          }).get();
  return *io;
}

}  // namespace

EventLoop::EventLoop(std::function<void(kj::StringPtr)> on_failure)
    : on_failure_(std::move(on_failure)),
      turns_(IoWithoutLoop().unixEventPort),
      io_{{IoWithoutLoop().lowLevelProvider.get(), kj::NullDisposer::instance},
          {IoWithoutLoop().provider.get(), kj::NullDisposer::instance},
          scope_,
          IoWithoutLoop().unixEventPort} {}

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

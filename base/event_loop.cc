#include "base/event_loop.h"

#include <algorithm>
#include <future>

#include "base/errors.h"

namespace splox {
namespace {

// These leave room for a burst, such as hundreds of sandboxes that start or clone at once.
constexpr size_t kMostDiskThreads = 256;
constexpr size_t kMostRemoteThreads = 256;
// The store runs one flush, one checkpoint and four queries at a time, so none of them queues.
constexpr size_t kMostDatabaseThreads = 8;
// Enough threads that a few long texts share the processors with the short ones, and do not make
// them queue.
constexpr size_t kMostParsingThreads = 32;

// KJ sets up I/O only together with its own event loop, which it binds to the calling thread and
// whose turns cannot be timed. So another thread does the set-up. The loop that it makes is never
// run and never destroyed.
kj::AsyncIoContext& IoWithoutLoop() {
  static auto* const io = std::async(std::launch::async, [] {
                            return new kj::AsyncIoContext(kj::setupAsyncIo());
                          }).get();
  return *io;
}

}  // namespace

EventLoop::EventLoop(std::function<void(kj::StringPtr)> on_failure)
    : on_failure_(std::move(on_failure)),
      pools_{ThreadPool(kMostDiskThreads), ThreadPool(kMostRemoteThreads),
             ThreadPool(kMostDatabaseThreads), ThreadPool(kMostParsingThreads)},
      turns_(IoWithoutLoop().unixEventPort),
      io_{{IoWithoutLoop().lowLevelProvider.get(), kj::NullDisposer::instance},
          {IoWithoutLoop().provider.get(), kj::NullDisposer::instance},
          scope_,
          IoWithoutLoop().unixEventPort} {}

kj::Promise<void> EventLoop::After(double seconds) {
  constexpr double kLongest = 1e9;  // A longer wait could overflow the clock.
  const auto nanoseconds = static_cast<int64_t>(std::min(seconds, kLongest) * 1e9);
  return port().getTimer().atTime(kj::systemPreciseMonotonicClock().now() +
                                  nanoseconds * kj::NANOSECONDS);
}

kj::Promise<bool> EventLoop::Within(double seconds, kj::Promise<void> promise) {
  return promise.then([] { return true; }).exclusiveJoin(After(seconds).then([] { return false; }));
}

kj::Promise<void> EventLoop::OnThread(kj::Function<void()> work, WorkKind kind) {
  auto done = kj::newPromiseAndCrossThreadFulfiller<void>();
  auto job = [work = kj::mv(work), fulfiller = kj::mv(done.fulfiller)]() mutable {
    try {
      work();
      fulfiller->fulfill();
    } catch (...) {
      const std::string failure = CurrentFailure();
      fulfiller->rejectIfThrows([&failure] { Fail(failure); });
    }
  };
  pools_[static_cast<size_t>(kind)].Run(kj::mv(job));
  return kj::mv(done.promise);
}

}  // namespace splox

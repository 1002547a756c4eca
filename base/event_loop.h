#pragma once

#include <kj/async-io.h>
#include <kj/async-unix.h>

#include <functional>
#include <memory>

#include "base/task.h"
#include "base/turn_timer.h"

namespace splox {

// Parsing a text of this size can take a few milliseconds, so a larger one is for a thread.
inline constexpr size_t kMostBytesParsedOnLoop = 64 << 10;

// The supervisor's one event loop.
class EventLoop : private kj::TaskSet::ErrorHandler {
 public:
  // `on_failure` hears of background work that threw.
  explicit EventLoop(std::function<void(kj::StringPtr)> on_failure);

  kj::AsyncIoContext& io() { return io_; }
  kj::UnixEventPort& port() { return io_.unixEventPort; }
  TurnTimer& turns() { return turns_; }

  // After no time at all, it ends the turn, so that calls and timers get theirs.
  kj::Promise<void> After(double seconds);

  // Lets everything else that is ready go first.
  kj::Promise<void> Yield() {
    return kj::evalLater([] {});
  }

  // Whether `promise` resolved in time. If not, it is dropped.
  kj::Promise<bool> Within(double seconds, kj::Promise<void> promise);

  // Runs `work` to its end, whoever waits for it.
  void Detach(kj::Promise<void> work) { tasks_.add(kj::mv(work)); }

  // The same for work with a result, which is destroyed if nobody waits for it any more.
  template <typename T>
  kj::Promise<T> RunToEnd(kj::Promise<T> work) {
    auto shared = work.fork();
    Detach(shared.addBranch().ignoreResult().catch_([](kj::Exception&&) {}));
    return shared.addBranch();
  }

  // Runs blocking work on a thread. Dropping the promise does not stop it, so it owns its data.
  kj::Promise<void> OnThread(kj::Function<void()> work);

  template <typename T>
  kj::Promise<T> ComputeOnThread(kj::Function<T()> work) {
    auto result = std::make_shared<T>();
    return OnThread([result, work = kj::mv(work)]() mutable { *result = work(); }).then([result] {
      return kj::mv(*result);
    });
  }

  // For work on a text of that size. With a small one it runs at once, and may throw.
  template <typename T>
  kj::Promise<T> ComputeBySize(size_t bytes, kj::Function<T()> work) {
    if (bytes <= kMostBytesParsedOnLoop) return work();
    return ComputeOnThread<T>(kj::mv(work));
  }

 private:
  void taskFailed(kj::Exception&& exception) override { on_failure_(exception.getDescription()); }

  std::function<void(kj::StringPtr)> on_failure_;
  TurnTimer turns_;
  kj::EventLoop events_{turns_};
  kj::WaitScope scope_{events_};
  kj::AsyncIoContext io_;
  kj::TaskSet tasks_{*this};
};

}  // namespace splox

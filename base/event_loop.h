// The supervisor's one event loop, and the threads that do its slow work.
#pragma once

#include <kj/async-io.h>
#include <kj/async-unix.h>

#include <cstdint>
#include <functional>
#include <memory>

#include "base/task.h"
#include "base/thread_pool.h"
#include "base/turn_timer.h"

namespace splox {

// Parsing a text of this size can take a few milliseconds, so a larger one is parsed on a thread.
inline constexpr size_t kMostBytesParsedOnLoop = 64 << 10;

// The kinds of work that run on threads. Each kind has its own ThreadPool, and so never queues
// behind another kind. A job may wait for another job only if that one was submitted earlier or is
// already running.
enum class WorkKind : uint8_t {
  kDisk,      // Waits for the kernel or a program of the host: mkfs, a copy, an unmount.
  kRemote,    // Waits for an outside party, such as a git server or a backup's reader.
  kDatabase,  // Flushes or queries node.db.
  kParsing,   // Only computes: parses, checks or redacts a large text.
};

class EventLoop : private kj::TaskSet::ErrorHandler {
 public:
  // `on_failure` is called with the message of any exception that background work throws.
  explicit EventLoop(std::function<void(kj::StringPtr)> on_failure);

  kj::AsyncIoContext& io() { return io_; }
  kj::UnixEventPort& port() { return io_.unixEventPort; }
  TurnTimer& turns() { return turns_; }

  // Resolves after `seconds`. Even a wait of zero ends the loop's turn (see base/turn_timer.h), so
  // that waiting calls and timers can run.
  kj::Promise<void> After(double seconds);

  // Lets everything else that is ready go first.
  kj::Promise<void> Yield() {
    return kj::evalLater([] {});
  }

  // Whether `promise` resolved in time. If not, it is dropped.
  kj::Promise<bool> Within(double seconds, kj::Promise<void> promise);

  // Runs `work` to its end, whether or not anybody waits for it.
  void Detach(kj::Promise<void> work) { tasks_.add(kj::mv(work)); }

  // Like Detach, for work with a result. The result is destroyed if nobody waits for it any more.
  template <typename T>
  kj::Promise<T> RunToEnd(kj::Promise<T> work) {
    auto shared = work.fork();
    Detach(shared.addBranch().ignoreResult().catch_([](kj::Exception&&) {}));
    return shared.addBranch();
  }

  // Runs blocking work on a thread. Dropping the promise does not stop the work, so `work` must own
  // its data. The thread is reused, so work that changes the thread's state must use
  // OnThrowawayThread().
  kj::Promise<void> OnThread(kj::Function<void()> work, WorkKind kind = WorkKind::kDisk);

  template <typename T>
  kj::Promise<T> ComputeOnThread(kj::Function<T()> work, WorkKind kind = WorkKind::kDisk) {
    auto result = std::make_shared<T>();
    auto compute = [result, work = kj::mv(work)]() mutable { *result = work(); };
    return OnThread(kj::mv(compute), kind).then([result] { return kj::mv(*result); });
  }

  // Runs work on a text of `bytes` bytes. A large text goes to a thread. For a small one, `work`
  // runs at once, and its exception is thrown from this call.
  template <typename T>
  kj::Promise<T> ComputeBySize(size_t bytes, kj::Function<T()> work) {
    if (bytes <= kMostBytesParsedOnLoop) return work();
    return ComputeOnThread<T>(kj::mv(work), WorkKind::kParsing);
  }

 private:
  void taskFailed(kj::Exception&& exception) override { on_failure_(exception.getDescription()); }

  std::function<void(kj::StringPtr)> on_failure_;
  ThreadPool pools_[4];  // By WorkKind.
  TurnTimer turns_;
  kj::EventLoop events_{turns_};
  kj::WaitScope scope_{events_};
  kj::AsyncIoContext io_;
  kj::TaskSet tasks_{*this};
};

}  // namespace splox

#include "supervisor/cli/async_stream.h"

#include <kj/mutex.h>
#include <poll.h>

#include <climits>
#include <thread>

#include "supervisor/cli/standard_streams.h"

namespace splox::cli {

struct AsyncStream::Mailbox {
  struct Job {
    std::function<ssize_t()> operation;
    kj::Own<kj::CrossThreadPromiseFulfiller<ssize_t>> done;
  };

  [[noreturn]] void Serve() {
    for (;;) {
      Job next = job.when([](const Job& posted) { return posted.done.get() != nullptr; },
                          [](Job& posted) { return std::move(posted); });
      next.done->fulfill(next.operation());
    }
  }

  kj::MutexGuarded<Job> job;
};

kj::Promise<ssize_t> AsyncStream::Read(std::span<char> buffer) {
  return OnThread([fd = fd_, buffer] { return ReadSome(fd, buffer); });
}

kj::Promise<ssize_t> AsyncStream::Write(std::string_view bytes) {
  // A pipe that polls as writable has room for PIPE_BUF bytes, so short output needs no thread.
  pollfd writable{fd_, POLLOUT};
  if (bytes.size() <= PIPE_BUF && poll(&writable, 1, 0) == 1) return WriteAll(fd_, bytes);
  return OnThread([fd = fd_, bytes] { return WriteAll(fd, bytes); });
}

kj::Promise<ssize_t> AsyncStream::OnThread(std::function<ssize_t()> operation) {
  if (!mailbox_) {
    mailbox_ = std::make_shared<Mailbox>();
    std::thread(&Mailbox::Serve, mailbox_).detach();
  }
  auto [promise, done] = kj::newPromiseAndCrossThreadFulfiller<ssize_t>();
  *mailbox_->job.lockExclusive() = {std::move(operation), std::move(done)};
  return std::move(promise);
}

}  // namespace splox::cli

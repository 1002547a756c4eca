#include "cli/streams/async_stream.h"

#include <fcntl.h>
#include <kj/mutex.h>
#include <poll.h>
#include <unistd.h>

#include <climits>
#include <thread>

#include "cli/standard_streams.h"
#include "rpc/direct_pipe.h"

namespace splox::cli {
namespace {

ssize_t SpliceAll(int from, int to) {
  for (const int pipe : {from, to}) rpc::WidenPipe(pipe);
  while (const ssize_t count = splice(from, nullptr, to, nullptr, rpc::kWidePipeBytes, 0)) {
    if (count > 0 || errno == EINTR) continue;
    if (errno != EAGAIN) return -errno;
    for (pollfd wanted : {pollfd{from, POLLIN}, pollfd{to, POLLOUT}}) poll(&wanted, 1, -1);
  }
  return 0;
}

// Only two pipes are spliced. A splice with anything else keeps the pipe locked while it blocks,
// which would stall the node at the pipe's other end.
ssize_t CopyAll(int from, int to) {
  if (fcntl(from, F_GETPIPE_SZ) > 0 && fcntl(to, F_GETPIPE_SZ) > 0) return SpliceAll(from, to);
  std::string buffer(128 << 10, '\0');
  for (;;) {
    ssize_t count = ReadSome(from, buffer);
    if (count > 0) count = WriteOutput(to, {buffer.data(), static_cast<size_t>(count)});
    if (count <= 0) return count;
  }
}

}  // namespace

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
  if (bytes.size() <= PIPE_BUF && poll(&writable, 1, 0) == 1) return WriteOutput(fd_, bytes);
  return OnThread([fd = fd_, bytes] { return WriteOutput(fd, bytes); });
}

kj::Promise<ssize_t> AsyncStream::CopyTo(kj::AutoCloseFd pipe) {
  return OnThread([fd = fd_, pipe = pipe.release()] { return CopyAll(fd, kj::AutoCloseFd(pipe)); });
}

kj::Promise<ssize_t> AsyncStream::CopyFrom(kj::AutoCloseFd pipe) {
  return OnThread([fd = fd_, pipe = pipe.release()] {
    const ssize_t result = CopyAll(pipe, fd);
    // After a failure the pipe stays open, so that an error from the node does not hide the cause.
    if (result == 0) close(pipe);
    return result;
  });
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

// Reads and writes an inherited descriptor without blocking the event loop.
#pragma once

#include <kj/async.h>
#include <kj/io.h>
#include <sys/types.h>

#include <functional>
#include <memory>
#include <span>
#include <string_view>

namespace splox::cli {

// The descriptor must not be made non-blocking, so whatever could block runs on a thread, which
// starts when it is first needed. Run one operation at a time, and keep its buffer alive until it
// ends, even if the promise is dropped. Each operation gives a number of bytes, or -errno.
class AsyncStream {
 public:
  explicit AsyncStream(int fd) : fd_(fd) {}

  kj::Promise<ssize_t> Read(std::span<char> buffer);
  kj::Promise<ssize_t> Write(std::string_view bytes);

  // These go on to the end of the input, then close the pipe, and give 0 for success.
  kj::Promise<ssize_t> CopyTo(kj::AutoCloseFd pipe);
  kj::Promise<ssize_t> CopyFrom(kj::AutoCloseFd pipe);

 private:
  struct Mailbox;

  kj::Promise<ssize_t> OnThread(std::function<ssize_t()> operation);

  int fd_;
  std::shared_ptr<Mailbox> mailbox_;
};

}  // namespace splox::cli

// Reads a command's output on the supervisor's event loop.
#pragma once

#include <span>
#include <string>

#include "base/descriptors.h"
#include "base/event_loop.h"

namespace splox::jail {

// The supervisor's end of a command's output pipe. It never blocks.
class PipeReader {
 public:
  PipeReader(EventLoop& loop, Fd pipe);

  int fd() const { return pipe_; }
  size_t Available();
  size_t Read(std::span<char> into);

  // The last bytes that Read has returned.
  const std::string& tail() const { return tail_; }

  // Call it only after finding the pipe empty.
  kj::Promise<void> WhenReadable() { return observer_.whenBecomesReadable(); }

  // Returns a copy of the descriptor for the worker, which drains the pipe once this reader is
  // gone.
  Fd Duplicate();

 private:
  Fd pipe_;
  kj::UnixEventPort::FdObserver observer_;
  std::string tail_;
};

}  // namespace splox::jail

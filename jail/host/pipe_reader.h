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

  // The end of what Read has returned.
  const std::string& last_words() const { return last_words_; }

  // Only once the pipe has been found empty.
  kj::Promise<void> WhenReadable() { return observer_.whenBecomesReadable(); }

  // For the worker, which empties the pipe once this reader is gone.
  Fd Duplicate();

 private:
  Fd pipe_;
  kj::UnixEventPort::FdObserver observer_;
  std::string last_words_;
};

}  // namespace splox::jail

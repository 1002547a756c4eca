#include "jail/host/pipe_reader.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "jail/protocol/symptoms.h"

namespace splox::jail {

PipeReader::PipeReader(EventLoop& loop, Fd pipe)
    : pipe_(std::move(pipe)),
      observer_(loop.port(), pipe_, kj::UnixEventPort::FdObserver::OBSERVE_READ) {
  // A command can reopen its pipe and take the bytes that Available has just counted.
  Check(fcntl(pipe_, F_SETFL, O_NONBLOCK), "make a pipe non-blocking");
}

size_t PipeReader::Available() {
  int count = 0;
  ioctl(pipe_, FIONREAD, &count);
  return count;
}

size_t PipeReader::Read(std::span<char> into) {
  const size_t count = std::max<ssize_t>(0, read(pipe_, into.data(), into.size()));
  const size_t kept = std::min(count, kErrorTailBytes);
  tail_.erase(0, std::max(tail_.size() + kept, kErrorTailBytes) - kErrorTailBytes);
  tail_.append(into.data() + count - kept, kept);
  return count;
}

Fd PipeReader::Duplicate() { return splox::Duplicate(pipe_); }

}  // namespace splox::jail

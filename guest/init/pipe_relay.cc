#include "guest/init/pipe_relay.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>

namespace splox::jail {
namespace {

// A stream that has carried the first amount gets pipes of the second size.
constexpr size_t kLongStreamBytes = 256 << 10, kWideRelayBytes = 1 << 20;

}  // namespace

pollfd PipeRelay::Wanted() const {
  if (to_.get() < 0) return {-1};
  return held_ > 0 ? pollfd{to_, POLLOUT} : pollfd{from_, POLLIN};
}

void PipeRelay::Move() {
  if (to_.get() < 0) return;
  if (null_.get() < 0) {
    between_ = MakePipe();
    null_ = Open("/dev/null", O_WRONLY);
  }
  if (held_ == 0) {
    const ssize_t count =
        tee(from_, between_.write, std::min(left_, kWideRelayBytes), SPLICE_F_NONBLOCK);
    // The command can reopen its pipe and take the bytes that were counted.
    if (count == 0 || (count < 0 && left_ != SIZE_MAX)) to_ = nullptr;
    if (count <= 0) return;
    held_ = count;
  }
  const ssize_t count = splice(between_.read, nullptr, to_, nullptr, held_, SPLICE_F_NONBLOCK);
  if (count < 0 && errno != EAGAIN) {
    to_ = nullptr;
    from_ = nullptr;
  }
  if (count <= 0) return;
  splice(from_, nullptr, null_, nullptr, count, SPLICE_F_NONBLOCK);
  held_ -= count;
  if (left_ != SIZE_MAX && (left_ -= count) == 0) to_ = nullptr;
  if (moved_ >= kLongStreamBytes || (moved_ += count) < kLongStreamBytes) return;
  for (const int pipe : {from_.get(), between_.write.get(), to_.get()})
    fcntl(pipe, F_SETPIPE_SZ, kWideRelayBytes);
}

void PipeRelay::EndWithWhatIsHeld() {
  int count = 0;
  ioctl(from_, FIONREAD, &count);
  left_ = std::max<size_t>(count, held_);
  if (left_ == 0) to_ = nullptr;
}

}  // namespace splox::jail

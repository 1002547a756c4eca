#include "jail/host/frame_stream.h"

#include <sys/socket.h>

#include <cerrno>

#include "base/descriptors.h"
#include "jail/protocol/framing.h"

namespace splox::jail {

using Observer = kj::UnixEventPort::FdObserver;

FrameStream::FrameStream(EventLoop& loop, Fd socket)
    : loop_(loop),
      socket_(std::move(socket)),
      readable_(loop.port(), socket_, Observer::OBSERVE_READ) {}

void FrameStream::Send(std::string frame, std::vector<Fd> fds) {
  outgoing_.push_back({std::move(frame), std::move(fds)});
  if (outgoing_.size() == 1 && !Flush())
    flushing_ = FlushLater().Promise().eagerlyEvaluate(nullptr);
}

bool FrameStream::Flush() {
  while (!outgoing_.empty()) {
    Outgoing& next = outgoing_.front();
    const std::vector<int> fds(next.fds.begin(), next.fds.end());
    const ssize_t count = SendWithDescriptors(
        socket_, std::string_view(next.bytes).substr(next.sent), fds, MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN) return false;
    if (count < 0) {
      HangUp();
      outgoing_.clear();
      break;
    }
    next.fds.clear();
    next.sent += count;
    if (next.sent == next.bytes.size()) outgoing_.pop_front();
  }
  return true;
}

// Watches for writability only while there is something to send. Otherwise each read by the peer
// would wake the loop.
Task<void> FrameStream::FlushLater() {
  const Fd copy = Duplicate(socket_);
  Observer writable(loop_.port(), copy, Observer::OBSERVE_WRITE);
  while (!Flush()) co_await writable.whenBecomesWritable();
}

Task<std::optional<std::string>> FrameStream::Receive(size_t most_bytes) {
  for (;;) {
    if (received_.size() >= kFrameHeaderBytes) {
      const size_t length = DecodeFrameLength(received_.data());
      if (length > most_bytes) co_return std::nullopt;
      if (received_.size() >= kFrameHeaderBytes + length) {
        std::string payload = received_.substr(kFrameHeaderBytes, length);
        received_.erase(0, kFrameHeaderBytes + length);
        received_.shrink_to_fit();
        co_return payload;
      }
    }
    static char buffer[64 * 1024];
    const ssize_t count = recv(socket_, buffer, sizeof buffer, MSG_DONTWAIT);
    if (count > 0) {
      received_.append(buffer, count);
    } else if (count < 0 && errno == EAGAIN) {
      co_await readable_.whenBecomesReadable();
    } else {
      co_return std::nullopt;
    }
  }
}

void FrameStream::HangUp() { shutdown(socket_, SHUT_RDWR); }

bool FrameStream::IsIdle() {
  char byte;
  return received_.empty() && recv(socket_, &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 &&
         errno == EAGAIN;
}

}  // namespace splox::jail

// Sends and receives frames (jail/protocol/framing.h) on the supervisor's event loop.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "base/errors.h"
#include "base/event_loop.h"
#include "jail/protocol/framing.h"

namespace splox::jail {

// The supervisor's end of a socket to a process inside a sandbox. It never blocks, buffers no more
// than one incoming frame, and accepts no descriptors.
class FrameStream {
 public:
  FrameStream(EventLoop& loop, Fd socket);

  // Sends bytes from EncodeFrame, in order. If the peer is gone, Receive says so.
  void Send(std::string frame, std::vector<Fd> fds = {});

  // The next payload. Empty once the peer is gone or has announced more than `most_bytes`.
  Task<std::optional<std::string>> Receive(size_t most_bytes = kMaxFrameBytes);

  // The length of a frame that has begun to arrive, or else 0.
  size_t announced_bytes() const {
    return received_.size() < kFrameHeaderBytes ? 0 : DecodeFrameLength(received_.data());
  }

  // Whether the peer is still connected and has sent nothing that is unread.
  bool IsIdle();

  // Ends the stream even if some process inside still holds the other end.
  void HangUp();

 private:
  struct Outgoing {
    std::string bytes;
    std::vector<Fd> fds;
    size_t sent = 0;
  };

  // Returns whether nothing is left to send.
  bool Flush();
  Task<void> FlushLater();

  EventLoop& loop_;
  Fd socket_;
  kj::UnixEventPort::FdObserver readable_;
  std::string received_;
  std::deque<Outgoing> outgoing_;
  kj::Promise<void> flushing_ = nullptr;
};

}  // namespace splox::jail

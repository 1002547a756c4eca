// Limits the bytes of a remote client's messages that the node holds at once.
#pragma once

#include <capnp/serialize-async.h>

#include <memory>

#include "base/event_loop.h"
#include "supervisor/tenants/client_usage.h"

namespace splox {

// The messages of a remote client. Each counts in its usage from before its bytes are read until
// the node has dropped it, and one that does not fit stays unread until there is room.
class RationedStream final : public capnp::MessageStream, private kj::AsyncInputStream {
 public:
  RationedStream(EventLoop& loop, kj::AsyncIoStream& bytes, std::shared_ptr<ClientUsage> usage)
      : loop_(loop), bytes_(bytes), output_(bytes), usage_(std::move(usage)) {}
  ~RationedStream() { usage_->bytes_received -= arriving_; }

  using Segments = kj::ArrayPtr<const kj::ArrayPtr<const capnp::word>>;

  kj::Promise<kj::Maybe<capnp::MessageReaderAndFds>> tryReadMessage(
      kj::ArrayPtr<kj::AutoCloseFd> fds, capnp::ReaderOptions options,
      kj::ArrayPtr<capnp::word> scratch) override;
  kj::Promise<void> writeMessage(kj::ArrayPtr<const int> fds, Segments segments) override {
    return output_.writeMessage(fds, segments);
  }
  kj::Promise<void> writeMessages(kj::ArrayPtr<Segments> messages) override {
    return output_.writeMessages(messages);
  }
  kj::Maybe<int> getSendBufferSize() override { return output_.getSendBufferSize(); }
  kj::Promise<void> end() override { return output_.end(); }

 private:
  kj::Promise<size_t> tryRead(void* buffer, size_t least, size_t most) override;

  EventLoop& loop_;
  kj::AsyncIoStream& bytes_;
  capnp::AsyncIoMessageStream output_;
  const std::shared_ptr<ClientUsage> usage_;
  size_t arriving_ = 0;  // What the message that is being read counts for so far.
};

}  // namespace splox

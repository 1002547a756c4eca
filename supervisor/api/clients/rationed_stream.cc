#include "supervisor/api/clients/rationed_stream.h"

#include <kj/debug.h>

#include <utility>

namespace splox {
namespace {

// Large messages leave room for small ones, which may be what ends the calls that hold the rest.
constexpr size_t kLargeRead = 64 << 10;
constexpr size_t kRoomForLargeReads = 192 << 20, kRoomForAllReads = 256 << 20;
constexpr double kRoomPollSeconds = 0.02;

}  // namespace

kj::Promise<kj::Maybe<capnp::MessageReaderAndFds>> RationedStream::tryReadMessage(
    kj::ArrayPtr<kj::AutoCloseFd>, capnp::ReaderOptions options,
    kj::ArrayPtr<capnp::word> scratch) {
  using Message = kj::Own<capnp::MessageReader>;
  return capnp::tryReadMessage(*this, options, scratch)
      .then([this](kj::Maybe<Message> read) -> kj::Maybe<capnp::MessageReaderAndFds> {
        if (read == nullptr) return nullptr;
        Message& message = KJ_ASSERT_NONNULL(read);
        auto counted = kj::defer([usage = usage_, bytes = std::exchange(arriving_, 0)] {
          usage->bytes_received -= bytes;
        });
        return capnp::MessageReaderAndFds{message.attach(kj::mv(counted)), nullptr};
      });
}

// Cap'n Proto asks for a message's body in one read, into memory that it has not yet touched.
kj::Promise<size_t> RationedStream::tryRead(void* buffer, size_t least, size_t most) {
  const size_t room = most > kLargeRead ? kRoomForLargeReads : kRoomForAllReads;
  if (usage_->bytes_received + most > room) {
    return loop_.After(kRoomPollSeconds).then([this, buffer, least, most] {
      return tryRead(buffer, least, most);
    });
  }
  usage_->bytes_received += most;
  arriving_ += most;
  return bytes_.tryRead(buffer, least, most);
}

}  // namespace splox

#include "supervisor/clients/metered_stream.h"

#include <capnp/rpc.capnp.h>

#include "jail/check.h"

namespace splox {
namespace {

constexpr size_t kMostQuestions = 65536;
constexpr size_t kBacklogThatPauses = 16 << 20, kMostBacklog = 256 << 20;
constexpr double kBacklogPollSeconds = 0.02;

}  // namespace

kj::Promise<MeteredStream::Received> MeteredStream::tryReadMessage(
    kj::ArrayPtr<kj::AutoCloseFd> fds, capnp::ReaderOptions options,
    kj::ArrayPtr<capnp::word> scratch) {
  // A client that does not take its answers gets to ask nothing more.
  if (queued_bytes_() > kBacklogThatPauses) {
    return loop_.After(kBacklogPollSeconds).then([this, fds, options, scratch] {
      return tryReadMessage(fds, options, scratch);
    });
  }
  return inner_.tryReadMessage(fds, options, scratch)
      .then(
          [this](Received received) {
            KJ_IF_MAYBE (message, received) Count(*message->reader);
            return received;
          },
          [this](kj::Exception&& failure) -> Received {
            if (failure.getType() == kj::Exception::Type::DISCONNECTED)
              kj::throwFatalException(kj::mv(failure));
            Refuse("a message was larger than 64 MiB, or was not one of Cap'n Proto");
          });
}

// The node keeps each answer until the client says that it has finished with it.
void MeteredStream::Count(capnp::MessageReader& message) {
  const auto kind = message.getRoot<capnp::rpc::Message>().which();
  if (kind == capnp::rpc::Message::FINISH && questions_ > 0) --questions_;
  if (kind != capnp::rpc::Message::CALL && kind != capnp::rpc::Message::BOOTSTRAP) return;
  if (++questions_ > kMostQuestions) Refuse("a connection has at most 65536 unfinished questions");
}

kj::Promise<void> MeteredStream::writeMessage(kj::ArrayPtr<const int> fds, Segments segments) {
  return Watch(inner_.writeMessage(fds, segments));
}

kj::Promise<void> MeteredStream::writeMessages(kj::ArrayPtr<Segments> messages) {
  return Watch(inner_.writeMessages(messages));
}

kj::Promise<void> MeteredStream::Watch(kj::Promise<void> written) {
  return written.exclusiveJoin(WatchBacklog()).catch_([this](kj::Exception&& failure) {
    over_.fulfiller->fulfill();
    return kj::Promise<void>(kj::mv(failure));
  });
}

kj::Promise<void> MeteredStream::WatchBacklog() {
  return loop_.After(kBacklogPollSeconds * 5).then([this] {
    if (queued_bytes_() > kMostBacklog) Refuse("the client left 256 MiB of answers unread");
    return WatchBacklog();
  });
}

void MeteredStream::Refuse(std::string why) {
  refusal_ = std::move(why);
  over_.fulfiller->fulfill();
  Fail(refusal_);
}

}  // namespace splox

#include "supervisor/api/clients/metered_stream.h"

#include <capnp/rpc.capnp.h>

#include <utility>

#include "base/errors.h"

namespace splox {
namespace {

constexpr size_t kMostQuestions = 65536;
constexpr size_t kBacklogThatPauses = 16 << 20, kMostBacklog = 256 << 20;
constexpr double kBacklogPollSeconds = 0.02;

// A capability costs the node many times its size in the message, and no method takes many.
constexpr size_t kMostObjectsInAMessage = 16;

size_t ObjectsIn(capnp::rpc::Message::Reader message) {
  if (message.isCall()) return message.getCall().getParams().getCapTable().size();
  const bool has_results = message.isReturn() && message.getReturn().isResults();
  return has_results ? message.getReturn().getResults().getCapTable().size() : 0;
}

}  // namespace

MeteredStream::MeteredStream(EventLoop& loop, capnp::MessageStream& inner, ClientUsage& usage,
                             std::function<size_t()> queued_bytes)
    : loop_(loop),
      inner_(inner),
      usage_(usage),
      queued_bytes_(usage.backlogs.insert(usage.backlogs.end(), std::move(queued_bytes))) {}

MeteredStream::~MeteredStream() {
  usage_.questions -= questions_;
  usage_.backlogs.erase(queued_bytes_);
}

// Whether the client's connections together have more than `backlog` bytes unread, and this one
// has no less than their average. So those that do take their answers are left alone.
bool MeteredStream::IsPastItsShareOf(size_t backlog) const {
  const size_t if_all_alike = (*queued_bytes_)() * usage_.backlogs.size();
  if (if_all_alike <= backlog) return false;
  size_t all = 0;
  for (const auto& queued_bytes : usage_.backlogs) all += queued_bytes();
  return all > backlog && if_all_alike >= all;
}

kj::Promise<MeteredStream::Received> MeteredStream::tryReadMessage(
    kj::ArrayPtr<kj::AutoCloseFd> fds, capnp::ReaderOptions options,
    kj::ArrayPtr<capnp::word> scratch) {
  // A client that does not take its answers gets to ask nothing more.
  if (IsPastItsShareOf(kBacklogThatPauses)) {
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
  const auto root = message.getRoot<capnp::rpc::Message>();
  if (ObjectsIn(root) > kMostObjectsInAMessage) Refuse("a message names at most 16 objects");
  if (root.isFinish() && questions_ > 0) {
    --questions_;
    --usage_.questions;
  }
  if (!root.isCall() && !root.isBootstrap()) return;
  ++questions_;
  if (++usage_.questions > kMostQuestions) {
    Refuse("a client has at most 65536 unfinished questions");
  }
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
    if (IsPastItsShareOf(kMostBacklog)) Refuse("the client left 256 MiB of answers unread");
    return WatchBacklog();
  });
}

void MeteredStream::Refuse(std::string why) {
  refusal_ = std::move(why);
  usage_.questions -= std::exchange(questions_, 0);
  over_.fulfiller->fulfill();
  Fail(refusal_);
}

}  // namespace splox

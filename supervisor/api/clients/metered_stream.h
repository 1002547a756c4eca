// Limits what one connection's unfinished calls and unread answers make the node hold.
#pragma once

#include <capnp/serialize-async.h>

#include <functional>

#include "base/event_loop.h"
#include "supervisor/tenants/client_usage.h"

namespace splox {

// A client's messages, within the limits that keep its connections from filling the node's memory.
// Past one of them, reading or writing fails, which ends the connection.
class MeteredStream final : public capnp::MessageStream {
 public:
  static constexpr size_t kLargestMessage = 64 << 20;

  // `queued_bytes` tells how much waits to be sent to the client.
  MeteredStream(EventLoop& loop, capnp::MessageStream& inner, ClientUsage& usage,
                std::function<size_t()> queued_bytes);
  ~MeteredStream();

  // Says why the node ended the connection, or is empty if the node did not.
  const std::string& refusal() const { return refusal_; }

  // Resolves when nothing more can be read or written. Cap'n Proto would wait to have sent its
  // backlog to a client that never takes it. Call it once.
  kj::Promise<void> WhenOver() { return kj::mv(over_.promise); }

  using Segments = kj::ArrayPtr<const kj::ArrayPtr<const capnp::word>>;
  using Received = kj::Maybe<capnp::MessageReaderAndFds>;

  kj::Promise<Received> tryReadMessage(kj::ArrayPtr<kj::AutoCloseFd> fds,
                                       capnp::ReaderOptions options,
                                       kj::ArrayPtr<capnp::word> scratch) override;
  kj::Promise<void> writeMessage(kj::ArrayPtr<const int> fds, Segments segments) override;
  kj::Promise<void> writeMessages(kj::ArrayPtr<Segments> messages) override;
  kj::Maybe<int> getSendBufferSize() override { return inner_.getSendBufferSize(); }
  kj::Promise<void> end() override { return inner_.end(); }

 private:
  void Count(capnp::MessageReader& message);
  bool IsPastItsShareOf(size_t backlog) const;
  kj::Promise<void> Watch(kj::Promise<void> written);
  kj::Promise<void> WatchBacklog();
  [[noreturn]] void Refuse(std::string why);

  EventLoop& loop_;
  capnp::MessageStream& inner_;
  ClientUsage& usage_;
  const std::list<std::function<size_t()>>::iterator queued_bytes_;  // Its entry in `backlogs`.
  size_t questions_ = 0;
  std::string refusal_;
  kj::PromiseFulfillerPair<void> over_ = kj::newPromiseAndFulfiller<void>();
};

}  // namespace splox

// Passes bytes between the RPC's sinks and HTTP requests and responses.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "rpc/node.capnp.h"
#include "rpc/wire.h"

namespace splox::gateway {

// Buffers bytes on their way from the node to one client. A writer that waits for Push is slowed to
// the reader's pace.
class Feed {
 public:
  kj::Promise<void> Push(std::string_view bytes);

  // If `failure` is given, the reader gets it after the last bytes.
  void Close(kj::Maybe<kj::Exception> failure = nullptr);

  // Call when the reader has gone. Later bytes are dropped.
  void Abandon();

  // Resolves once Take would give bytes, or the end.
  kj::Promise<void> WhenReady();

  // Returns all buffered bytes, or an empty string at the end.
  std::string Take();
  bool is_over() const { return closed_ && bytes_.empty() && failure_ == nullptr; }

 private:
  std::string bytes_;
  bool closed_ = false;
  kj::Maybe<kj::Exception> failure_;
  kj::Own<kj::PromiseFulfiller<void>> reader_;
  std::vector<kj::Own<kj::PromiseFulfiller<void>>> writers_;
};

rpc::ByteSink::Client SinkThat(std::function<kj::Promise<void>(std::string_view)> takes,
                               std::function<kj::Promise<void>()> ends = nullptr);

kj::Promise<void> Write(rpc::ByteSink::Client& sink, std::string_view bytes);

// Resolves once a sink of our own has taken all that was sent to it so far.
kj::Promise<void> Drain(rpc::ByteSink::Client sink);

}  // namespace splox::gateway

// Passes bytes between the RPC's sinks and HTTP requests and responses.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "rpc/node.capnp.h"
#include "rpc/wire.h"

namespace splox::gateway {

// Bytes on their way from the node to one client. A writer that waits for Push is held to the
// reader's pace.
class Feed {
 public:
  kj::Promise<void> Push(std::string_view bytes);

  // With a failure, the reader gets that after the last bytes.
  void Close(kj::Maybe<kj::Exception> failure = nullptr);

  // The reader has gone, so whatever comes is dropped.
  void Abandon();

  // Resolves once Take would give bytes, or the end.
  kj::Promise<void> WhenReady();

  // All that has come. Empty at the end.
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

// Sends to a client's ByteSink or EventSink, and tells when the client has received everything.
#pragma once

#include <kj/function.h>

#include <list>
#include <optional>
#include <string_view>

#include "rpc/node.capnp.h"

namespace splox::rpc {

// Cap'n Proto never tells the caller of a streaming method that a call has been answered. So the
// result of a server's method could reach the client before the streaming calls that the method
// made. This class therefore makes ordinary calls, which look the same on the wire, and does its
// own flow control.
//
// Wait for each promise before the next call. A promise fails if an earlier call has failed.
class SinkWriter {
 public:
  // These two resolve once there is room for more.
  kj::Promise<void> Send(EventSink::Client& sink, std::string_view event);

  // `fill` is given `size` bytes to write to, and returns how many it has used.
  kj::Promise<void> Send(ByteSink::Client& sink, size_t size,
                         kj::FunctionParam<size_t(kj::ArrayPtr<char>)> fill);

  kj::Promise<void> WhenAllTaken() { return AwaitAllBut(0); }

 private:
  struct Call {
    kj::Promise<void> answered;
    size_t bytes;
  };

  kj::Promise<void> Start(capnp::Request<capnp::AnyPointer, capnp::AnyPointer> request,
                          size_t bytes);
  kj::Promise<void> AwaitAllBut(size_t bytes);

  std::optional<kj::Exception> failure_;
  std::list<Call> calls_;
  size_t bytes_ = 0;  // The total size of `calls_`.
};

}  // namespace splox::rpc

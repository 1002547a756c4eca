// Sends to a client's sink, and knows when the client has taken all of it.
#pragma once

#include <kj/function.h>

#include <list>
#include <optional>
#include <string_view>

#include "rpc/node.capnp.h"

namespace splox::rpc {

// Cap'n Proto never tells the caller of a streaming method that a call has been answered. A method
// that returned after its last such call would overtake those that still wait at the client. So
// this makes them as ordinary calls, which look the same on the wire, and keeps a window of its
// own.
//
// Wait for each promise before the next call. One fails if an earlier call has.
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
  size_t bytes_ = 0;  // Of `calls_`.
};

}  // namespace splox::rpc

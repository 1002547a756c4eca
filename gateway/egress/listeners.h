// Accepts the proxy connections and DNS queries of one sandbox.
#pragma once

#include "rpc/asio_bridge.h"
#include "rpc/gateway.capnp.h"

namespace splox::gateway {

// Receives one sandbox's listeners, and serves them until it is cancelled.
asio::awaitable<void> ServeListeners(asio::io_context& io, kj::AutoCloseFd hand_over,
                                     rpc::Gate::Client gate);

}  // namespace splox::gateway

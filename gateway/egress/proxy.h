// The HTTP proxy through which a sandbox reaches the hosts that its rules allow.
#pragma once

#include "gateway/egress/dial.h"
#include "rpc/asio_bridge.h"
#include "rpc/gateway.capnp.h"

namespace splox::gateway {

// Acts as an HTTP proxy for one connection from a sandbox, until the promise is dropped.
kj::Promise<void> ServeProxyClient(asio::io_context& io, kj::AutoCloseFd connection,
                                   rpc::Gate::Client gate, NameLookups lookups);

}  // namespace splox::gateway

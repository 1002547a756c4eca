// From a share's URL to its port in the sandbox.
#pragma once

#include "gateway/http/exchange.h"
#include "rpc/gateway.capnp.h"

namespace splox::gateway {

struct PortRequest {
  std::string token;
  std::string prefix;    // What the path has before the server's own.
  std::string redirect;  // If set, the client should ask for that instead.
};

// With a `domain` the token is the first label of the host, and otherwise starts the path.
PortRequest ReadPortRequest(const Exchange& exchange, const std::string& domain);

// A token that is no share's may be a download's, and is passed on to AnswerDownload.
asio::awaitable<void> RelayToPort(asio::io_context& io, Exchange& exchange,
                                  rpc::Ports::Client ports, PortRequest request);

}  // namespace splox::gateway

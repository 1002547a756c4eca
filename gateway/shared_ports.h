// From a share's URL to its port in the sandbox.
#pragma once

#include "gateway/http/exchange.h"
#include "rpc/gateway.capnp.h"

namespace splox::gateway {

struct PortRequest {
  std::string token;
  std::string prefix;           // What the path has before the server's own.
  std::string redirect;         // If set, the client should ask for that instead.
  bool has_own_origin = false;  // The token is in the host's name. Otherwise pages are confined.
  std::string own_origin;       // If set, a browser should open the share's page there instead.
};

// With a `domain`, or below localhost, the token is the first label of the host. Otherwise it
// starts the path. The last two arguments are those of HttpSettings.
PortRequest ReadPortRequest(const Exchange& exchange, const std::string& domain, bool local_names);

// A token that is no share's may be a download's, and is passed on to AnswerDownload.
asio::awaitable<void> RelayToPort(asio::io_context& io, Exchange& exchange,
                                  rpc::Ports::Client ports, PortRequest request);

}  // namespace splox::gateway

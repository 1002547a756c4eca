// Relays HTTP requests to shared ports. A *share* makes a port in a sandbox reachable at a URL that
// contains a secret token.
#pragma once

#include "gateway/http/exchange.h"
#include "rpc/gateway.capnp.h"

namespace splox::gateway {

struct PortRequest {
  std::string token;
  std::string prefix;           // The part of the path before the server's own path.
  std::string redirect;         // If set, the client is redirected there.
  bool has_own_origin = false;  // The token is in the host's name. Otherwise pages are confined.
  std::string own_origin;       // If set, a browser should open the share's page there instead.
};

// With a `domain`, or below localhost, the token is the first label of the host. Otherwise it
// starts the path. `domain` and `local_names` come from HttpSettings.
PortRequest ReadPortRequest(const Exchange& exchange, const std::string& domain, bool local_names);

// If no share has the token, it may belong to a download, and is passed on to AnswerDownload.
asio::awaitable<void> RelayToPort(asio::io_context& io, Exchange& exchange,
                                  rpc::Ports::Client ports, PortRequest request);

}  // namespace splox::gateway

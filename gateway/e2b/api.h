// Checks the credential of a request to E2B's API, and hands the request to its handler.
#pragma once

#include "gateway/e2b/sandboxes.h"

namespace splox::gateway::e2b {

// Serves E2B's API on one port. Control calls need a key, and calls to a sandbox need that
// sandbox's token.
class Api {
 public:
  Api(asio::io_context& io, Keys& keys, rpc::HttpSettings::Reader settings);

  asio::awaitable<void> Answer(Exchange& exchange);

  // `label` is the first label of a host name. If it is PORT-SANDBOX, as the SDK's getHost() gives
  // it, this shares the port and returns the share's token. Any other label is returned unchanged,
  // as a token.
  asio::awaitable<std::string> TokenOfHost(Exchange& exchange, std::string label);

  Sandboxes& sandboxes() { return sandboxes_; }

 private:
  asio::awaitable<void> AnswerForSandbox(Exchange& exchange);
  SandboxPtr Authorize(Exchange& exchange) const;
  SandboxPtr FindSigner(const Exchange& exchange) const;

  Keys& keys_;
  Sandboxes sandboxes_;
  const std::string domain_;
  const bool internet_;
};

}  // namespace splox::gateway::e2b

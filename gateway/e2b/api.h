// Checks the credential of a request to E2B's API, and hands the request to its handler.
#pragma once

#include "gateway/e2b/sandboxes.h"

namespace splox::gateway::e2b {

// E2B's API, on one port: the control calls, which take a key, and those of a sandbox, which take
// its token.
class Api {
 public:
  Api(asio::io_context& io, Keys& keys, rpc::HttpSettings::Reader settings);

  asio::awaitable<void> Answer(Exchange& exchange);

  // The share's token for a host that starts with PORT-SANDBOX, as getHost() gives it. Any other
  // label is one already.
  asio::awaitable<std::string> TokenOfHost(Exchange& exchange, std::string label);

  Sandboxes& sandboxes() { return sandboxes_; }

 private:
  asio::awaitable<void> AnswerForSandbox(Exchange& exchange);
  BoxPtr Authorize(Exchange& exchange) const;
  BoxPtr FindSigner(const Exchange& exchange) const;

  Keys& keys_;
  Sandboxes sandboxes_;
  const std::string domain_;
  const bool internet_;
};

}  // namespace splox::gateway::e2b

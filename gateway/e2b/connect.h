// Implements the Connect RPC protocol with JSON, which E2B uses for process and file calls.
#pragma once

#include "gateway/e2b/sandboxes.h"

namespace splox::gateway::e2b {

struct ConnectCall {
  Exchange& exchange;
  SandboxPtr box;
  std::string method;
  Json request;
  std::string user;
  double timeout_seconds;  // Zero: none.
};

// Frame encodes one message of a stream. LastFrame encodes the end of a stream.
std::string Frame(const Json& message);
std::string LastFrame(const std::optional<HttpError>& error = std::nullopt);

// For a plain call, `answer` returns the reply. For a stream, it sends the frames itself. An
// exception from it reaches the client as a Connect error.
asio::awaitable<void> AnswerConnect(Exchange& exchange, SandboxPtr box,
                                    asio::awaitable<Json> (*answer)(ConnectCall&));

}  // namespace splox::gateway::e2b

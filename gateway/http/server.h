// Accepts the connections of one listener, and answers their requests in turn.
#pragma once

#include "gateway/http/exchange.h"
#include "rpc/gateway.capnp.h"

namespace splox::gateway {

struct HttpServer {
  explicit HttpServer(rpc::HttpSettings::Reader settings);

  HttpLimits limits;
  std::string identity;  // The key and certificate for TLS, or empty.

  // If `answer` throws before its response has begun, the client gets {"code", "message"}.
  std::function<asio::awaitable<void>(Exchange&)> answer;

  ConnectionTable connections;
  std::map<int, uint64_t> responses;  // By status.
};

// `server` must last as long as the process.
asio::awaitable<void> ServeHttp(asio::io_context& io, kj::AutoCloseFd listener, HttpServer& server);

}  // namespace splox::gateway

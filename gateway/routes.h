// Hands each request on the two HTTP listeners to the part of the gateway that answers it.
#pragma once

#include "gateway/e2b/api.h"
#include "gateway/http/server.h"
#include "gateway/mcp/streamable.h"

namespace splox::gateway {

// An HttpRoutes must last as long as the process.
class HttpRoutes {
 public:
  HttpRoutes(asio::io_context& io, rpc::Gateway::ServeHttpParams::Reader params);

  asio::awaitable<void> Serve(kj::AutoCloseFd listener);
  asio::awaitable<void> ServePorts(kj::AutoCloseFd listener);

  // Takes effect at once. The result ends when the E2B sandboxes of new keys are known too.
  asio::awaitable<void> UseKeys(capnp::List<rpc::Key>::Reader keys);

 private:
  asio::awaitable<void> Answer(Exchange& exchange);
  asio::awaitable<void> AnswerForMetrics(Exchange& exchange);
  asio::awaitable<void> AnswerForConsole(Exchange& exchange);
  asio::awaitable<void> AnswerForPort(Exchange& exchange);

  asio::io_context& io_;
  Keys keys_;
  rpc::Ports::Client ports_;
  rpc::Webhooks::Client webhooks_;
  const std::string ports_domain_;
  const bool local_names_;
  e2b::Api e2b_;
  mcp::Streamable mcp_;
  HttpServer main_, for_ports_;
};

}  // namespace splox::gateway

#include "gateway/routes.h"

#include "gateway/console/console.h"
#include "gateway/http/pump.h"
#include "gateway/metrics.h"
#include "gateway/shared_ports.h"
#include "gateway/webhooks.h"

namespace splox::gateway {

HttpRoutes::HttpRoutes(asio::io_context& io, rpc::Gateway::ServeHttpParams::Reader params)
    : io_(io),
      keys_(params.getKeys()),
      ports_(params.getPorts()),
      webhooks_(params.getWebhooks()),
      ports_domain_(params.getSettings().getPortsDomain()),
      local_names_(params.getSettings().getLocalNames()),
      e2b_(io, keys_, params.getSettings()),
      main_(params.getSettings()),
      for_ports_(params.getSettings()) {
  main_.answer = [this](Exchange& exchange) { return Answer(exchange); };
  for_ports_.answer = [this](Exchange& exchange) { return AnswerForPort(exchange); };
}

asio::awaitable<void> HttpRoutes::Serve(kj::AutoCloseFd listener) {
  co_await e2b_.sandboxes().Load();
  co_await Both(ServeHttp(io_, std::move(listener), main_), e2b_.sandboxes().ExpireAndSample());
}

asio::awaitable<void> HttpRoutes::ServePorts(kj::AutoCloseFd listener) {
  return ServeHttp(io_, std::move(listener), for_ports_);
}

asio::awaitable<void> HttpRoutes::UseKeys(capnp::List<rpc::Key>::Reader keys) {
  keys_.Use(keys);
  main_.connections.EvictRevoked();
  return e2b_.sandboxes().FollowKeys();
}

asio::awaitable<void> HttpRoutes::Answer(Exchange& exchange) {
  if (exchange.Matches("GET /healthz")) return AnswerHealth(exchange, keys_.any());
  if (exchange.Matches("GET /metrics")) return AnswerForMetrics(exchange);
  if (exchange.Matches("POST /hooks/*/*")) return AnswerWebhook(exchange, keys_, webhooks_);
  if ((exchange.path() + "/").starts_with("/mcp/")) return mcp_.Answer(exchange, keys_);
  if (exchange.path().starts_with("/api/")) return AnswerForConsole(exchange);
  if (console::IsPage(exchange)) return console::AnswerPage(exchange);
  return e2b_.Answer(exchange);
}

asio::awaitable<void> HttpRoutes::AnswerForMetrics(Exchange& exchange) {
  Key* const key = co_await keys_.Of(exchange);
  co_await AnswerMetrics(exchange, *key, main_);
}

asio::awaitable<void> HttpRoutes::AnswerForConsole(Exchange& exchange) {
  Key* const key = co_await keys_.Of(exchange);
  co_await console::AnswerApi(exchange, *key);
}

asio::awaitable<void> HttpRoutes::AnswerForPort(Exchange& exchange) {
  PortRequest request = ReadPortRequest(exchange, ports_domain_, local_names_);
  if (!request.redirect.empty()) {
    exchange.AddHeader("Location", request.redirect);
    co_return co_await exchange.Reply(307, Json());
  }
  if (!ports_domain_.empty()) request.token = co_await e2b_.TokenOfHost(exchange, request.token);
  co_await RelayToPort(io_, exchange, ports_, request);
}

}  // namespace splox::gateway

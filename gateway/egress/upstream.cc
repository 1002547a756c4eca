#include "gateway/egress/upstream.h"

#include "base/parse_number.h"

namespace splox::gateway {

Destination Destination::Parse(const std::string& authority, uint16_t default_port) {
  Destination parsed{authority, default_port};
  const size_t colon = authority.rfind(':');
  if (colon != std::string::npos && !authority.ends_with(']')) {
    parsed.host.erase(colon);
    parsed.port = ParseNumber<uint16_t>(authority.substr(colon + 1)).value_or(0);
  }
  if (parsed.host.starts_with('[') && parsed.host.ends_with(']')) {
    parsed.host = parsed.host.substr(1, parsed.host.size() - 2);
  }
  if (parsed.host.empty() || parsed.host.find_first_of("[]") != std::string::npos ||
      parsed.port == 0) {
    throw Rejection(400, "the target is not HOST:PORT");
  }
  return parsed;
}

std::string Destination::Text() const {
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return (is_ipv6 ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

asio::awaitable<std::unique_ptr<Upstream>> Upstream::Open(rpc::Gate::Client gate,
                                                          NameLookups lookups,
                                                          Destination destination, Use use,
                                                          std::function<void()> on_revoked) {
  auto request = gate.requestRequest();
  request.setHost(destination.host);
  request.setPort(destination.port);
  request.setForCaller(destination.for_caller);
  const auto answer = co_await rpc::Await(request.send());
  if (answer.hasRefusal()) throw Rejection(403, answer.getRefusal());
  const rpc::Route::Reader route = answer.getRoute();

  auto upstream = std::make_unique<Upstream>();
  upstream->destination = std::move(destination);
  upstream->use = use == Use::kTunnel && route.getSecrets().size() > 0 ? Use::kHttps : use;
  upstream->identity = route.getIdentity();
  for (const auto secret : route.getSecrets()) {
    if (use != Use::kHttp) upstream->secrets.Add(secret.getPlaceholder(), secret.getValue());
  }
  auto revoked = route.getPassage().watchRequest().send().ignoreResult();
  upstream->watch_ = revoked.then(std::move(on_revoked)).eagerlyEvaluate([](kj::Exception&&) {});
  auto report = route.getPassage().failRequest();
  try {
    co_await upstream->Connect(route, lookups);
    co_return upstream;
  } catch (const Rejection&) {
    throw;
  } catch (const std::runtime_error& failure) {
    report.setReason(
        kj::str(upstream->has_proxy_ ? "through its upstream proxy: " : "", failure.what()));
  }
  const auto told = co_await rpc::Await(report.send());
  throw Rejection(502, told.getRefusal());
}

asio::awaitable<void> Upstream::Connect(rpc::Route::Reader route, NameLookups lookups) {
  has_proxy_ = route.hasProxyHost();
  proxy_authorization_ = route.getProxyAuthorization();
  Lookup found{.addresses = {"127.0.0.1", "::1"}};
  if (!route.getIsToNode()) found = co_await lookups.LookUp(destination.host);
  // Behind another proxy a failed lookup is no error, since often only that proxy can resolve
  // outside names.
  if (found.failure.empty()) found.addresses = co_await Choose(route.getPassage(), found.addresses);
  if (has_proxy_) found = co_await lookups.LookUp(route.getProxyHost());
  if (!found.failure.empty()) throw std::runtime_error(found.failure);
  const uint16_t port = has_proxy_ ? route.getProxyPort() : destination.port;
  stream = co_await Dial(found.addresses, port);
  responses = std::make_unique<MessageReader>(*stream);
  if (has_proxy_ && use != Use::kHttp) co_await AskProxyForTunnel();
  if (use == Use::kHttps) co_await stream->Secure(TlsToHost(destination.host));
}

asio::awaitable<std::vector<std::string>> Upstream::Choose(rpc::Passage::Client passage,
                                                           std::vector<std::string> addresses) {
  auto request = passage.chooseRequest();
  auto offered = request.initAddresses(addresses.size());
  for (size_t i = 0; i < addresses.size(); ++i) offered.set(i, addresses[i]);
  const auto answer = co_await rpc::Await(request.send());
  if (answer.hasRefusal()) throw Rejection(403, answer.getRefusal());
  addresses.clear();
  for (const auto address : answer.getAddresses()) addresses.emplace_back(address);
  co_return addresses;
}

asio::awaitable<void> Upstream::AskProxyForTunnel() {
  Head request{.method = "CONNECT", .target = destination.Text()};
  if (!proxy_authorization_.empty()) request.Set("Proxy-Authorization", proxy_authorization_);
  request.Set("Host", request.target);
  const std::string text = request.Text();
  co_await stream->Write(text);
  const auto response = co_await responses->ReadHead(MessageReader::Kind::kResponseWithoutBody);
  if (!response) throw std::runtime_error("it hung up");
  if (response->status / 100 == 2) co_return;
  throw std::runtime_error(std::to_string(response->status) + " " + response->reason);
}

void Upstream::Address(Head& request, const std::string& authority) {
  request.Remove("Proxy-Authorization");
  request.Remove("Proxy-Connection");
  // One server may host many sites, so the Host header must name the site that was allowed.
  request.Set("Host", authority);
  if (has_proxy_ && use == Use::kHttp) {
    request.target = "http://" + authority + request.target;
    if (!proxy_authorization_.empty()) request.Set("Proxy-Authorization", proxy_authorization_);
  }
  // A secret value in a compressed message could not be masked.
  if (!secrets.empty()) request.Remove("Sec-WebSocket-Extensions");
  bool has_secret = false;
  for (auto& field : request.fields) has_secret |= secrets.FillIn(field.second);
  if (!has_secret) return;
  if (request.method == "TRACE") throw Rejection(403, "TRACE would show a secret");
  // A secret value in a compressed answer could not be masked.
  request.Set("Accept-Encoding", "identity");
}

}  // namespace splox::gateway

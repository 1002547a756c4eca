#include "supervisor/api/gateway/http_gateway.h"

#include <netdb.h>
#include <netinet/in.h>

#include <algorithm>

#include "base/descriptors.h"
#include "base/log.h"
#include "base/wording.h"
#include "rpc/direct_pipe.h"
#include "rpc/tls.h"
#include "rpc/wire.h"
#include "supervisor/api/gateway/ports_server.h"
#include "supervisor/api/servers/actor_server.h"
#include "supervisor/api/servers/node_server.h"

namespace splox {
namespace {

constexpr size_t kShortestGatewayKey = 16;

constexpr uint16_t kDefaultHttpPort = 7070;
constexpr double kReopenSeconds = 0.2;

// Fills in the port, if that was zero. On failure errno says why.
Fd TryListen(rpc::Address& address) {
  const addrinfo hints{.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error =
      getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found);
  if (error != 0)
    Fail("cannot listen at " + Quoted(address.host) +
         ", as [gateway] asks: " + gai_strerror(error));
  KJ_DEFER(freeaddrinfo(found));
  Fd listener(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(listener, found->ai_addr, found->ai_addrlen) < 0 || listen(listener, SOMAXCONN) < 0)
    return {};
  sockaddr_in6 bound{};  // Both families keep the port in the same place.
  socklen_t size = sizeof bound;
  getsockname(listener, reinterpret_cast<sockaddr*>(&bound), &size);
  address.port = ntohs(bound.sin6_port);
  return listener;
}

Fd Listen(rpc::Address& address) {
  Fd listener = TryListen(address);
  if (listener.get() < 0) FailWithErrno("listen, as [gateway] asks, at", address.Text());
  return listener;
}

rpc::Address ReadAddress(const std::string& text, uint16_t default_port) {
  rpc::Address address = rpc::ParseAddress(text);
  if (!text.ends_with(":" + std::to_string(address.port))) address.port = default_port;
  return address;
}

void AddGatewayKey(const std::string& table, const ApiKey& source, const std::string& name,
                   bool admin, std::vector<HttpGateway::Key>& keys) {
  const std::string secret = ReadCredential(table, "key", source.env, source.file);
  if (secret.empty()) return;
  if (secret.size() < kShortestGatewayKey) {
    Fail("the key of " + table + ", in " +
         (source.file.empty() ? source.env : source.file.string()) +
         ", is too easy to guess: it needs at least " + std::to_string(kShortestGatewayKey) +
         " characters. Make one with: openssl rand -hex 32");
  }
  if (std::ranges::count(keys, secret, &HttpGateway::Key::secret) > 0) {
    Fail(table + " has the same key as another table. Give each its own.");
  }
  keys.push_back({secret, "http:" + name, admin ? "" : name, table});
}

}  // namespace

HttpGateway::HttpGateway(Node& node, jail::IdRanges& ids, std::filesystem::path program)
    : node_(node),
      config_(node.config.gateway),
      keys_(ReadKeys(node.config)),
      child_(node.loop, ids, std::move(program), {}) {
  if (!config_.certificate.empty()) {
    identity_ =
        ReadOperatorFile(config_.private_key) + "\n" + ReadOperatorFile(config_.certificate);
    rpc::CheckServerIdentity(identity_, config_.certificate);
  }
  rpc::Address address = ReadAddress(config_.listen, kDefaultHttpPort);
  listener_ = Listen(address);
  rpc::Address ports{address.host, static_cast<uint16_t>(address.port + 1)};
  if (config_.ports_listen.empty()) ports_listener_ = TryListen(ports);
  if (ports_listener_.get() < 0) {
    ports = config_.ports_listen.empty() ? rpc::Address{address.host, 0}
                                         : ReadAddress(config_.ports_listen, ports.port);
    ports_listener_ = Listen(ports);
  }

  const auto url_of = [&](rpc::Address at) {
    if (at.host == "0.0.0.0" || at.host == "::") at.host = node.config.name;
    return (identity_.empty() ? "http://" : "https://") + at.Text();
  };
  node.gateway_url = url_of(address);
  std::string url = config_.ports_url.empty() ? url_of(ports) : config_.ports_url;
  if (!url.ends_with('/')) url += '/';
  if (const size_t star = url.find("//*."); star == std::string::npos) {
    node.shares.SetUrlParts(url, "/");
  } else {
    node.shares.SetUrlParts(url.substr(0, star + 2), url.substr(star + 3));
    ports_domain_ = url.substr(star + 4, url.size() - star - 5);
  }
  log::Info("serves HTTP at ", node.gateway_url, ", and shared ports at ", ports.Text());
}

std::vector<HttpGateway::Key> HttpGateway::ReadKeys(const Config& config) {
  std::vector<Key> keys;
  AddGatewayKey("[gateway]", config.gateway.key, "gateway", true, keys);
  for (const auto& [name, client] : config.clients) {
    AddGatewayKey("[clients." + name + "]", client.key, name, client.admin, keys);
  }
  return keys;
}

kj::Promise<void> HttpGateway::UseKeys(std::vector<Key> keys) {
  keys_ = std::move(keys);
  if (!serving_) return kj::READY_NOW;
  auto request = serving_->useKeysRequest();
  WriteKeys(request.initKeys(keys_.size()));
  return request.send().ignoreResult();
}

void HttpGateway::WriteKeys(capnp::List<rpc::Key>::Builder wire) {
  for (size_t i = 0; i < keys_.size(); ++i) {
    const Key& key = keys_[i];
    wire[i].setSecret(AsText(key.secret));
    wire[i].setTenant(AsText(key.tenant));
    wire[i].setClient(AsText(key.table));
    const auto client = std::make_shared<Client>(Client{key.client, key.tenant});
    wire[i].setNode(ServeNode(node_, client, closed_.addBranch()));
  }
}

Task<void> HttpGateway::Serve() {
  while (!node_.admission.closing()) {
    auto left = kj::newPromiseAndFulfiller<void>();
    closed_ = left.promise.fork();
    try {
      co_await Open();
    } catch (...) {
      log::Warning("the gateway has stopped serving HTTP: ", CurrentFailure());
    }
    serving_.reset();
    left.fulfiller->fulfill();
    co_await node_.loop.After(kReopenSeconds);
  }
}

kj::Promise<void> HttpGateway::Open() {
  auto& gateway = serving_.emplace(child_.Bootstrap().castAs<rpc::Gateway>());
  auto http = gateway.serveHttpRequest();
  http.setListener(rpc::OfferDescriptor(Duplicate(listener_)));
  http.setPorts(ServePorts(node_));
  http.setWebhooks(ServeWebhooks(node_));
  auto settings = http.initSettings();
  settings.setIdentity(AsText(identity_));
  settings.setIdleSeconds(config_.idle_timeout);
  settings.setMostBodyBytes(config_.body_limit);
  settings.setPortsDomain(AsText(ports_domain_));
  settings.setLocalNames(config_.ports_url.empty() && identity_.empty());
  settings.setInternet(config_.e2b_internet);
  WriteKeys(http.initKeys(keys_.size()));
  auto ports = gateway.servePortsRequest();
  ports.setListener(rpc::OfferDescriptor(Duplicate(ports_listener_)));
  auto serving = http.send().ignoreResult();
  return serving.exclusiveJoin(ports.send().ignoreResult());
}

}  // namespace splox

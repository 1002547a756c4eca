// The proxy's connection to a host, directly or through another proxy.
#pragma once

#include <functional>

#include "gateway/egress/dial.h"
#include "gateway/http/messages.h"
#include "rpc/gateway.capnp.h"

namespace splox::gateway {

// Thrown to end a client's connection with an error response from the proxy itself.
struct Rejection : std::runtime_error {
  Rejection(int status, const std::string& why) : std::runtime_error(why), status(status) {}

  int status;
};

struct Destination {
  // From HOST or HOST:PORT.
  static Destination Parse(const std::string& authority, uint16_t default_port);

  std::string Text() const;
  bool operator==(const Destination&) const = default;

  std::string host;
  uint16_t port = 0;
  bool for_caller = false;
};

// A connection to a host that the supervisor has allowed, directly or through another proxy.
class Upstream {
 public:
  enum class Use {
    kHttp,
    kHttps,
    kTunnel,  // Becomes kHttps if there are secrets for the host.
  };

  // Throws Rejection. `on_revoked` is called if a later change of the rules forbids the connection.
  static asio::awaitable<std::unique_ptr<Upstream>> Open(rpc::Gate::Client gate,
                                                         NameLookups lookups,
                                                         Destination destination, Use use,
                                                         std::function<void()> on_revoked);
  ~Upstream() noexcept = default;

  // Prepares a request, whose target is only a path, for sending on this connection.
  void Address(Head& request, const std::string& authority);

  Destination destination;
  Use use;
  std::unique_ptr<Stream> stream;
  std::unique_ptr<MessageReader> responses;
  Substitution secrets;
  std::string identity;

 private:
  asio::awaitable<void> Connect(rpc::Route::Reader route, NameLookups lookups);
  asio::awaitable<std::vector<std::string>> Choose(rpc::Passage::Client passage,
                                                   std::vector<std::string> addresses);
  asio::awaitable<void> AskProxyForTunnel();

  bool has_proxy_ = false;
  std::string proxy_authorization_;
  kj::Promise<void> watch_ = nullptr;
};

}  // namespace splox::gateway

// The keys that clients send over HTTP, each with the RPC client that has its rights.
#pragma once

#include <list>

#include "gateway/http/guesses.h"
#include "rpc/gateway.capnp.h"

namespace splox::gateway {

// One client's key. It lasts as long as the process, even after a reload has revoked it.
struct Key {
  bool is_revoked() const { return secret.empty(); }

  std::string client;
  std::string secret;
  std::string tenant;
  rpc::Node::Client node;

  // Pipelined: a refusal shows in the first call that is waited for.
  rpc::Sandbox::Client GetSandbox(const std::string& name);
};

class Keys {
 public:
  explicit Keys(capnp::List<rpc::Key>::Reader keys) { Use(keys); }

  // Revokes the keys that are not in the list. A client that only has a new secret keeps its Key.
  void Use(capnp::List<rpc::Key>::Reader keys);

  // Returns the key in X-API-Key, or the bearer token in Authorization.
  static std::string_view GivenIn(const Exchange& exchange);

  // Refuses a request without a valid key. The key's tenant becomes the request's owner.
  asio::awaitable<Key*> Of(Exchange& exchange);

  // The keys that are not revoked.
  std::vector<Key*> all();

  // For a request that needs no key, and only asks how the node is.
  Key& any() { return keys_.front(); }
  Guesses& guesses() { return guesses_; }

 private:
  std::list<Key> keys_;
  Guesses guesses_;
};

}  // namespace splox::gateway

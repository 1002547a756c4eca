// The keys that clients send over HTTP, each with the RPC client that has its rights.
#pragma once

#include "gateway/http/guesses.h"
#include "rpc/gateway.capnp.h"

namespace splox::gateway {

struct Key {
  std::string secret;
  std::string tenant;
  rpc::Node::Client node;

  // Pipelined: a refusal shows in the first call that is waited for.
  rpc::Sandbox::Client GetSandbox(const std::string& name);
};

class Keys {
 public:
  explicit Keys(capnp::List<rpc::Key>::Reader keys);

  // Returns the key in X-API-Key, or the bearer token in Authorization.
  static std::string_view GivenIn(const Exchange& exchange);

  // Refuses a request without a valid key. The key's tenant becomes the request's owner.
  asio::awaitable<Key*> Of(Exchange& exchange);

  std::vector<Key>& all() { return keys_; }
  Guesses& guesses() { return guesses_; }

 private:
  std::vector<Key> keys_;
  Guesses guesses_;
};

}  // namespace splox::gateway

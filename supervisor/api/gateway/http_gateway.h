// The supervisor's side of the process that serves HTTP: the API, webhooks and shared ports.
#pragma once

#include "rpc/gateway.capnp.h"
#include "supervisor/api/node.h"
#include "supervisor/network/child.h"

namespace splox {

// The listeners of [gateway], and a splox-gateway that serves them. The proxy holds secrets, so it
// runs in a different process.
class HttpGateway {
 public:
  struct Key {
    std::string secret;
    std::string client;
    std::string tenant;
    std::string table;  // Where the config names it.
  };

  // Fails if a key cannot be read, is short, or is used twice.
  static std::vector<Key> ReadKeys(const Config& config);

  // `program` is splox-gateway. Fails if a key or a certificate cannot be read, or an address is
  // taken.
  HttpGateway(Node& node, jail::IdRanges& ids, std::filesystem::path program);

  // Starts the process, and again whenever it dies. Meanwhile connections wait.
  Task<void> Serve();

  // Resolves once the process accepts only these keys.
  kj::Promise<void> UseKeys(std::vector<Key> keys);

 private:
  void WriteKeys(capnp::List<rpc::Key>::Builder wire);
  kj::Promise<void> Open();

  Node& node_;
  const GatewayConfig& config_;
  std::vector<Key> keys_;
  std::string identity_;
  Fd listener_;
  Fd ports_listener_;
  std::string ports_domain_;
  Child child_;
  std::optional<rpc::Gateway::Client> serving_;  // Unset between two processes.
  kj::ForkedPromise<void> closed_ = nullptr;     // Resolves when the process stops serving.
};

}  // namespace splox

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
  // `program` is splox-gateway. Fails if a key or a certificate cannot be read, or an address is
  // taken.
  HttpGateway(Node& node, jail::IdRanges& ids, std::filesystem::path program);

  // Starts the process, and again whenever it dies. Meanwhile connections wait.
  Task<void> Serve();

 private:
  struct Key {
    std::string secret;
    std::string client;
    std::string tenant;
  };

  void AddKey(const std::string& table, const ApiKey& source, const std::string& name, bool admin);
  kj::Promise<void> Open(kj::ForkedPromise<void>& closed);

  Node& node_;
  const GatewayConfig& config_;
  std::vector<Key> keys_;
  std::string identity_;
  Fd listener_;
  Fd ports_listener_;
  std::string ports_domain_;
  Child child_;
};

}  // namespace splox

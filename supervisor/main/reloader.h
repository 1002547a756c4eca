// Puts a changed config into force while the node runs. The comment at Config has the rule that
// every holder of a reference to the config must keep.
#pragma once

#include "supervisor/api/gateway/http_gateway.h"
#include "supervisor/api/node.h"
#include "supervisor/config/reload.h"
#include "supervisor/tools/packages.h"

namespace splox {

class Reloader {
 public:
  // `config` is the one that `node` and all its parts refer to.
  Reloader(Config& config, Node& node, Packages& packages, ssh::Relays& relays)
      : config_(config), node_(node), packages_(packages), relays_(relays) {}

  // Reloads run one after another, each to its end. One that fails has changed nothing. `client` is
  // the name for the audit log.
  kj::Promise<ConfigChanges> Reload(std::string client);

  HttpGateway* gateway = nullptr;  // Null unless the node serves HTTP.

 private:
  struct Draft {
    ReloadedConfig read;
    std::vector<HttpGateway::Key> keys;
  };

  Task<ConfigChanges> DoReload(std::string client);
  Task<Draft> Read();
  kj::Promise<void> Apply(Draft& draft);
  Task<void> RefreshTools();
  void Report(const std::string& client, const ConfigChanges& changes);

  Config& config_;
  Node& node_;
  Packages& packages_;
  ssh::Relays& relays_;
  kj::Promise<void> last_ = kj::READY_NOW;  // Resolves when the latest reload has ended.
};

}  // namespace splox

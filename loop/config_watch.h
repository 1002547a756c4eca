// Tells a run that the operator has reloaded the node's config, so that it asks for its settings
// again. Until then a run keeps them, and its requests cost no call to the supervisor.
#pragma once

#include <string>

#include "rpc/engine.capnp.h"
#include "rpc/wire.h"

namespace splox::loop {

class ConfigWatch {
 public:
  // Make it before asking for the settings, so that it misses no reload. With `mcp_server`, only a
  // reload that changes that server counts.
  explicit ConfigWatch(rpc::Journal::Client journal, const std::string& mcp_server = "") {
    auto request = journal.awaitReloadRequest();
    request.setMcpServer(AsText(mcp_server));
    waiting_ = request.send()
                   .then([this](auto&&) { has_changed_ = true; })
                   .eagerlyEvaluate([](kj::Exception&&) {});
  }
  ConfigWatch(const ConfigWatch&) = delete;
  ConfigWatch& operator=(const ConfigWatch&) = delete;
  ~ConfigWatch() noexcept = default;

  bool has_changed() const { return has_changed_; }

 private:
  bool has_changed_ = false;
  kj::Promise<void> waiting_ = nullptr;
};

}  // namespace splox::loop

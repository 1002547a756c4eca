// Tells a run that the operator has reloaded the node's config, so that it asks for its settings
// again. Until then a run keeps them, and its requests cost no call to the supervisor.
#pragma once

#include <functional>
#include <string>

#include "rpc/engine.capnp.h"
#include "rpc/wire.h"

namespace splox::loop {

class ConfigWatch {
 public:
  // Make it before asking for the settings, so that it misses no reload. With `mcp_server`, only a
  // reload that changes that server counts. `on_change` must not destroy the watch.
  explicit ConfigWatch(rpc::Journal::Client journal, const std::string& mcp_server = "",
                       std::function<void()> on_change = nullptr) {
    auto request = journal.awaitReloadRequest();
    request.setMcpServer(AsText(mcp_server));
    waiting_ = request.send()
                   .then([this, on_change = std::move(on_change)](auto&&) {
                     has_changed_ = true;
                     if (on_change) on_change();
                   })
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

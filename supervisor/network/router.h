// Connects routed sandboxes to the host's network.
#pragma once

#include <filesystem>
#include <map>

#include "jail/host/jail.h"
#include "supervisor/network/firewall.h"

namespace splox::network {

// The links of routed sandboxes, and the table that filters and translates their packets. Both
// outlive the supervisor, and neither exists while no sandbox is routed.
class Router {
 public:
  // The file `marker` exists whenever either may.
  Router(EventLoop& loop, const std::string& node_id, Range sandboxes,
         std::filesystem::path marker);

  // Fails, saying what to do, if this host cannot route.
  static void RequireSupport();

  // The wish counts at once, so that Sweep can follow those for all adopted sandboxes. A link goes
  // with its jail.
  kj::Promise<void> Connect(jail::Jail& jail, Rules rules);
  kj::Promise<void> Disconnect(const jail::Jail& jail);

  // Removes what an earlier supervisor left.
  kj::Promise<void> Sweep();

  // Resolves once all that was wished for so far is done.
  kj::Promise<void> Settled() { return settled_.addBranch(); }

  bool has_links() const { return !links_.empty(); }

  // Empty unless it is routed.
  std::string AddressOf(const jail::Jail& jail) const;

 private:
  struct Link {
    kj::Own<jail::Jail> jail;  // With it, its ids and so its address stay claimed.
    Rules rules;
  };

  std::string LinkName(const jail::Jail& jail) const;
  kj::Promise<void> InTurn(kj::Function<kj::Promise<void>()> work);
  Task<void> Apply();
  Task<void> ApplyAndPlugIn(kj::Own<jail::Jail> jail);
  Task<void> KeepTable();

  EventLoop& loop_;
  const Firewall frame_;  // Without links.
  const std::filesystem::path marker_;
  std::map<std::string, Link> links_;
  std::string applied_;
  kj::ForkedPromise<void> settled_ = kj::Promise<void>(kj::READY_NOW).fork();
  std::optional<kj::Promise<void>> keeping_;
};

}  // namespace splox::network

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
  // The file `marker` exists whenever a link or the table may exist.
  Router(EventLoop& loop, const std::string& node_id, Range sandboxes,
         std::filesystem::path marker);

  // Fails, saying what to do, if this host cannot route.
  static void RequireSupport();

  // The router notes the link before this returns, so a Sweep that follows will not delete it. The
  // link is deleted when its jail ends.
  kj::Promise<void> Connect(jail::Jail& jail, Rules rules);
  kj::Promise<void> Disconnect(const jail::Jail& jail);

  // Removes what an earlier supervisor left.
  kj::Promise<void> Sweep();

  // Resolves once every Connect, Disconnect and Sweep so far has finished.
  kj::Promise<void> Settled() { return settled_.addBranch(); }

  bool has_links() const { return !links_.empty(); }

  // Returns the jail's address, or an empty string if the jail is not routed.
  std::string AddressOf(const jail::Jail& jail) const;

 private:
  struct Link {
    kj::Own<jail::Jail> jail;  // Holding the jail keeps its ids, and so its address, claimed.
    Rules rules;
  };

  std::string LinkName(const jail::Jail& jail) const;
  int32_t MarkOf(const Link& link) const;
  kj::Promise<void> InTurn(kj::Function<kj::Promise<void>()> work);
  Task<void> Apply();
  Task<void> ApplyAndPlugIn(kj::Own<jail::Jail> jail);
  Task<void> KeepTable();

  EventLoop& loop_;
  const Firewall frame_;  // The parts of the table that do not depend on the links.
  const std::filesystem::path marker_;
  std::map<std::string, Link> links_;
  std::string applied_;
  kj::ForkedPromise<void> settled_ = kj::Promise<void>(kj::READY_NOW).fork();
  std::optional<kj::Promise<void>> keeping_;
};

}  // namespace splox::network

// A client of the RPC, and which sandboxes its tenant lets it see.
#pragma once

#include <memory>
#include <string>

#include "supervisor/tenants/holdings.h"

namespace splox {

// The name of splox-loop as a client, and so in the audit log.
inline constexpr char kLoopClientName[] = "agent";

// Who is at the other end of one connection, and what it makes the node hold.
struct Client {
  bool admin() const { return tenant.empty(); }

  // These take the node's name for a sandbox.
  bool Sees(const std::string& sandbox) const;
  std::string Shown(const std::string& sandbox) const;

  // The node's name for what the client calls `sandbox`. Empty stays empty.
  std::string Qualified(const std::string& sandbox) const;

  // The same for a fork, which has the tenant of its `source`.
  std::string NameOfFork(const std::string& fork, const std::string& source) const;

  void RequireAdmin() const;

  std::string name;  // uid:NUMBER, tls:NAME or agent.
  std::string tenant;
  bool limited = true;  // Only the node's own loop is not.
  std::shared_ptr<Holdings> holdings = std::make_shared<Holdings>();
};

using ClientPtr = std::shared_ptr<Client>;

}  // namespace splox

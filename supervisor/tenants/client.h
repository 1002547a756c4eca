// A client of the RPC, and the sandboxes that it may see. The node knows a tenant's sandbox as
// NAME@TENANT, while the tenant itself uses only NAME.
#pragma once

#include <memory>
#include <string>

#include "supervisor/tenants/client_usage.h"

namespace splox {

// The client name of splox-loop, which is what the audit log shows for its calls.
inline constexpr char kLoopClientName[] = "agent";

// Who is at the other end of one connection, and which resources of the node they are using.
struct Client {
  bool admin() const { return tenant.empty(); }

  // Both take the node's name for a sandbox. Shown() returns the name that this client uses.
  bool Sees(const std::string& sandbox) const;
  std::string Shown(const std::string& sandbox) const;

  // Returns the node's name for what the client calls `sandbox`. An empty name stays empty.
  std::string Qualified(const std::string& sandbox) const;

  // Returns the node's name for a new fork, which belongs to the tenant of its `source`.
  std::string NameOfFork(const std::string& fork, const std::string& source) const;

  void RequireAdmin() const;

  std::string name;     // uid:NUMBER, tls:NAME or agent.
  std::string tenant;   // Empty for an admin.
  bool limited = true;  // Whether the limits on clients apply. False only for splox-loop.
  std::shared_ptr<ClientUsage> usage = std::make_shared<ClientUsage>();
};

using ClientPtr = std::shared_ptr<Client>;

}  // namespace splox

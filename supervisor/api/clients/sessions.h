// Serves the RPC on each connection, whichever listener has accepted it.
#pragma once

#include <capnp/serialize-async.h>

#include <map>

#include "supervisor/api/node.h"
#include "supervisor/tenants/client.h"

namespace splox {

// The clients that are connected, on the socket or over TLS.
class Sessions {
 public:
  explicit Sessions(Node& node);

  // Makes the client for a new connection. `tenant` is empty for an admin.
  ClientPtr NewClient(std::string name, std::string tenant);

  // Serves the connection until the client leaves, or goes past a limit.
  Task<void> Serve(capnp::MessageStream& stream, ClientPtr client);

  // Fails the client's calls with the reason for a short time, and then hangs up.
  Task<void> TurnAway(capnp::MessageStream& stream, ClientPtr client, std::string why);

  void RecordRefusal(const std::string& client, const std::string& why,
                     const std::string& tenant = "");

  size_t count() const { return count_; }
  int64_t last_left_at() const { return last_left_at_; }

 private:
  Task<void> Converse(capnp::MessageStream& stream, ClientPtr client,
                      capnp::Capability::Client root);

  Node& node_;
  std::map<std::string, std::shared_ptr<ClientUsage>> of_tenants_;
  size_t count_ = 0;
  int64_t last_left_at_;
  int64_t refusal_second_ = 0;
  size_t refusals_ = 0;  // The refusals that were audited in that second.
};

}  // namespace splox

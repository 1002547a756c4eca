// The Unix socket on which local clients reach the RPC.
#pragma once

#include "supervisor/api/clients/sessions.h"

namespace splox {

// Serves the RPC on node.sock, to the node's owner and the configured group. They are admins.
class NodeSocket {
 public:
  NodeSocket(Node& node, Sessions& sessions);

  // Removes the socket. Clients that are connected stay connected.
  void StopListening();

 private:
  Task<void> Serve(Fd connection, std::string client);

  Node& node_;
  Sessions& sessions_;
  kj::Promise<void> accepting_;
};

}  // namespace splox

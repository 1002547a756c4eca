#pragma once

#include "supervisor/node.h"

namespace splox {

// Serves the RPC on node.sock, to the node's owner and the configured group.
class NodeSocket {
 public:
  explicit NodeSocket(Node& node);

  // Removes the socket. Those who are connected stay so.
  void StopListening();

  size_t clients() const { return clients_; }
  int64_t last_client_left_at() const { return last_client_left_at_; }

 private:
  Task<void> Serve(Fd connection);

  Node& node_;
  size_t clients_ = 0;
  int64_t last_client_left_at_;
  kj::Promise<void> accepting_;
};

}  // namespace splox

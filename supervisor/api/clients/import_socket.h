// The socket on which code in a sandbox calls tools and makes requests of the node.
#pragma once

#include <map>

#include "supervisor/api/node.h"

namespace splox {

// Serves the calls of tools imported from ~/tools, on the one socket that every sandbox sees.
class ImportSocket {
 public:
  struct Peer {
    std::shared_ptr<Sandbox> sandbox;
    std::shared_ptr<Run> run;  // This and the next member are set only for a service sandbox.
    std::shared_ptr<Service> service;
  };

  explicit ImportSocket(Node& node);

 private:
  // What one sandbox makes the supervisor hold.
  struct Load {
    int connections = 0;
    size_t bytes = 0;
  };

  Task<void> Serve(Fd connection, Peer peer);

  Node& node_;
  std::map<std::string, Load> loads_;  // The key is the sandbox.
  kj::Promise<void> accepting_;
};

}  // namespace splox

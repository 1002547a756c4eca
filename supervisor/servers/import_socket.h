#pragma once

#include <map>

#include "supervisor/node.h"

namespace splox {

// Serves the calls of tools imported from ~/tools, on the one socket that every sandbox sees.
class ImportSocket {
 public:
  explicit ImportSocket(Node& node);

 private:
  Task<void> Serve(Fd connection, std::shared_ptr<Sandbox> sandbox);

  Node& node_;
  std::map<std::string, int> connections_;  // By sandbox.
  kj::Promise<void> accepting_;
};

}  // namespace splox

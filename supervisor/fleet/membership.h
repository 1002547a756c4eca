#pragma once

#include "base/wording.h"
#include "supervisor/api/node.h"

namespace splox {

// Keeps a splox-gateway joined to the config's [fleet], as its worker.
class Membership {
 public:
  // Fails if a credential cannot be read.
  explicit Membership(Node& node);

  // Until the node closes.
  Task<void> Keep();

  // Waits for a try that is under way, and fails with the reason while it is not joined.
  Task<rpc::Fleet::Client> Fleet();

 private:
  kj::Promise<void> Join();

  Node& node_;
  Child child_;
  std::optional<rpc::Fleet::Client> fleet_;
  kj::ForkedPromise<void> joining_ = nullptr;
  std::string trouble_;
};

}  // namespace splox

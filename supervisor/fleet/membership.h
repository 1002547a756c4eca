// The supervisor's side of the process that connects this node to a fleet.
#pragma once

#include "base/wording.h"
#include "supervisor/fleet/member_server.h"
#include "supervisor/network/child.h"

namespace splox {

// Keeps a splox-gateway joined to the config's [fleet], as its worker.
class Membership {
 public:
  // Makes the object through which a client uses the node.
  using ServeNode = std::function<rpc::Node::Client(ClientPtr)>;

  // `program` is splox-gateway. Fails if a credential cannot be read.
  Membership(EventLoop& loop, const FleetConfig& config, jail::IdRanges& ids,
             std::filesystem::path program, MemberParts member, ServeNode serve_node);

  // Joins the fleet, and joins it again after each failure, until the node closes.
  Task<void> Keep();

  // Waits for an attempt to join that is under way. Fails with the reason if the node is not
  // joined.
  Task<rpc::Fleet::Client> Fleet();

 private:
  kj::Promise<void> Join();

  EventLoop& loop_;
  const FleetConfig& config_;
  const MemberParts member_;
  const ServeNode serve_node_;
  Child child_;
  std::optional<rpc::Fleet::Client> fleet_;
  kj::ForkedPromise<void> joining_ = nullptr;
  std::string trouble_;
};

}  // namespace splox

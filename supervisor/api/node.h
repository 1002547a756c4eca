#pragma once

#include "supervisor/actors/actors.h"
#include "supervisor/tenants/client.h"
#include "supervisor/runs/runs.h"
#include "supervisor/sandboxes/sandboxes.h"

namespace splox {

class Membership;

// Everything that a supervisor serves.
struct Node {
  Node(EventLoop& loop, Config config, const std::filesystem::path& state_dir);

  // Adopts or sweeps what an earlier supervisor left.
  Task<void> Open();

  // Ends the runs, and the sandboxes that do not outlive a supervisor. Later calls wait for the
  // first.
  kj::Promise<void> Close(bool stop_sandboxes);

  // Resolves once Close has finished.
  kj::Promise<void> WhenClosed() { return closed_.addBranch(); }
  bool closing() { return !close_->isWaiting(); }

  // Refuses, for now, while the node drains or shuts down.
  void RequireOpen();

  bool draining() const { return draining_; }
  void SetDraining(bool draining);

  // Resolves once no agent run and no ephemeral sandbox is left. Fails if the drain is called off.
  Task<void> WhenDrained();

  // Adds node.`what` to the node's events.
  void Announce(const std::string& what);

  // Sandboxes that are gone for their users, and not yet cleaned up.
  size_t ending_sandboxes();

  Site site;
  Runs runs;
  Sandboxes sandboxes;
  Actors actors{*this};
  const int64_t started_at;
  const ClientPtr agent;             // The loop, as it calls for any run.
  Membership* membership = nullptr;  // Null without a fleet.
  std::string rpc_address;           // Empty unless it listens for TLS.
  std::string gateway_url;           // Or for HTTP.

 private:
  Task<void> CloseOn(kj::Promise<bool> request);

  bool draining_ = false;
  kj::Own<kj::PromiseFulfiller<bool>> close_;
  kj::ForkedPromise<void> closed_ = nullptr;
};

}  // namespace splox

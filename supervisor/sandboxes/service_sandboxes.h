// Makes the sandboxes in which the node runs its own services: a package's Python, or an SSH
// client. They are not listed, so no client can name one.
#pragma once

#include <memory>
#include <optional>

#include "supervisor/sandboxes/sandbox.h"

namespace splox {

class ServiceSandboxes {
 public:
  ServiceSandboxes(const Sandbox::Parts& parts, const Config& config)
      : parts_(parts), config_(config) {}

  // An ephemeral sandbox that is yet to be started. It reaches the hosts of `errand`, and without
  // one has no network.
  std::shared_ptr<Sandbox> Make(Spec spec, std::optional<network::Errand> errand);

 private:
  const Sandbox::Parts parts_;
  const Config& config_;
};

}  // namespace splox

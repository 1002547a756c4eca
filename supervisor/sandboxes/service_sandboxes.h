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

  // Returns an ephemeral sandbox that has not been started. It reaches the hosts of `access`, and
  // has no network if `access` is unset.
  std::shared_ptr<Sandbox> Make(Spec spec, std::optional<network::ServiceAccess> access);

 private:
  const Sandbox::Parts parts_;
  const Config& config_;
};

}  // namespace splox

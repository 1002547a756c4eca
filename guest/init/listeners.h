// The sockets on the sandbox's loopback on which the gateway serves the proxy and DNS.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "base/errors.h"
#include "jail/protocol/frames.pb.h"

namespace splox::jail {

// Pid 1 keeps the sockets open, so that clients wait while there is no gateway.
class GatewayListeners {
 public:
  // Opens the wanted sockets, closes the others, and returns the open ones. Empty if a port is
  // taken.
  std::optional<std::vector<int>> Arrange(const Listeners& wanted);

 private:
  std::array<Fd, 3> sockets_;
};

}  // namespace splox::jail

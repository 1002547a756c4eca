#pragma once

#include <array>
#include <optional>
#include <vector>

#include "base/check.h"
#include "jail/protocol/frames.pb.h"

namespace splox::jail {

// The sockets on the sandbox's loopback that the gateway serves.
class GatewayListeners {
 public:
  // Opens those that are wanted and closes the others. Empty if a port is taken.
  std::optional<std::vector<int>> Arrange(const Listeners& wanted);

 private:
  std::array<Fd, 3> sockets_;
};

}  // namespace splox::jail

// Finds the proxy, if any, through which the node's own proxy has to connect.
#pragma once

#include <optional>
#include <string>

#include "supervisor/config/network_rules.h"

namespace splox::network {

struct UpstreamProxy {
  std::string host;
  uint16_t port;
  std::string authorization;  // The header's value, or empty.
};

// Follows the node's http_proxy (for port 80), https_proxy, all_proxy and no_proxy. Fails for
// one that is not http://.
std::optional<UpstreamProxy> UpstreamProxyFor(const Rule& destination);

}  // namespace splox::network

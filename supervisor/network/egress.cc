#include "supervisor/network/egress.h"

namespace splox::network {
namespace {

constexpr const char* kForGateway[] = {"SSL_CERT_FILE", "SSL_CERT_DIR", "TZ"};

}  // namespace

Egress::Egress(EventLoop& loop, const Config& config, AuditLog& audit, jail::IdRanges& ids,
               const std::string& node_id, const Places& places)
    : config_(config),
      audit_(audit),
      proxy_(loop, ids, places.program, kForGateway),
      router_(loop, node_id, config.subnet, places.state_dir / "jails/routed"),
      authority_(places.state_dir / "proxy-authority.pem", places.shown) {}

const Rules& Egress::HostsOf(const std::string& key) const {
  static const Rules kNone;
  const auto found = config_.secrets.find(key);
  return found == config_.secrets.end() ? kNone : found->second.hosts;
}

}  // namespace splox::network

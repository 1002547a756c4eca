// The ways out that all sandboxes share: the proxy's process, the authority with which it puts
// secrets into requests, and the router for routed sandboxes.
#pragma once

#include <filesystem>
#include <string>

#include "supervisor/config/config.h"
#include "supervisor/network/child.h"
#include "supervisor/network/policy.h"
#include "supervisor/network/proxy_authority.h"
#include "supervisor/network/router.h"
#include "supervisor/store/ledger.h"

namespace splox::network {

class Egress {
 public:
  struct Places {
    std::filesystem::path program;  // splox-gateway
    std::filesystem::path state_dir;
    std::filesystem::path shown;  // The directory that sandboxes have at /run/splox.
  };

  Egress(EventLoop& loop, const Config& config, AuditLog& audit, jail::IdRanges& ids,
         const std::string& node_id, const Places& places);

  // Where the secret `key` may be sent. Empty if sandboxes get its value.
  const Rules& HostsOf(const std::string& key) const;

  // The policy guards the addresses that the host has at the time of the call.
  Policy CurrentPolicy() const { return {OwnAddresses(), config_.subnet}; }

  Child& proxy() { return proxy_; }
  ProxyAuthority& authority() { return authority_; }
  Router& router() { return router_; }

  // The log in which refused and failed connections are recorded.
  AuditLog& audit() { return audit_; }

 private:
  const Config& config_;
  AuditLog& audit_;
  Child proxy_;
  Router router_;
  ProxyAuthority authority_;
};

}  // namespace splox::network

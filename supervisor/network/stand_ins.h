// Lets programs that know nothing of proxies reach the names that a sandbox is allowed. A lookup of
// such a name gives a *stand-in*: a loopback address whose TCP connections lead to the proxy.
#pragma once

#include <map>
#include <string>

#include "base/event_loop.h"
#include "jail/host/jail.h"
#include "supervisor/config/network_rules.h"

namespace splox::network {

// The stand-ins of one sandbox. Addresses are in the host's byte order.
class StandIns {
 public:
  // A name gets the same address each time, also from another supervisor, unless another has it.
  uint32_t AddressOf(const std::string& name);

  // Empty for an unknown address. `rules` has the names that an earlier supervisor may have given.
  std::string NameOf(uint32_t address, const Rules& rules) const;

  // Sets the jail's own firewall up, the first time. The jail cannot change it.
  kj::Promise<void> Redirect(jail::Jail& jail);

 private:
  std::map<uint32_t, std::string> names_;
  uint64_t redirected_network_ = 0;
  kj::ForkedPromise<void> redirected_ = nullptr;
};

}  // namespace splox::network

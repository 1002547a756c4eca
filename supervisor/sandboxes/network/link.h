// Gives a sandbox the network that its spec asks for.
#pragma once

#include <memory>

#include "jail/host/jail.h"
#include "supervisor/config/network_rules.h"
#include "supervisor/network/egress.h"
#include "supervisor/network/stand_ins.h"
#include "supervisor/sandboxes/spec/spec.h"

namespace splox {
class Sandbox;
}  // namespace splox

namespace splox::network {

// The hosts that a service sandbox may reach. They replace the network rules of its spec.
struct ServiceAccess {
  std::string package;
  std::weak_ptr<Sandbox> caller;
  Rules hosts;
  Rules allow;  // For a URL that the caller chose, these add to the caller's own rules.
};

// Connects one sandbox to the proxy or the router, for as long as it has processes.
class Link {
 public:
  Link(EventLoop& loop, Egress& egress, Sandbox& sandbox)
      : loop_(loop), egress_(egress), sandbox_(sandbox) {}

  // Makes the jail's network what the sandbox's spec says. What it sets up ends with the jail.
  Task<void> Arrange(jail::Jail& jail);

  // Returns the environment variables that lead programs to the proxy.
  Variables Settings() const;

  // Returns the hosts to which the proxy may send the secret `key`. If there are none, the sandbox
  // gets the secret's value, and not a placeholder.
  const Rules& HostsOf(const std::string& key) const;
  std::string PlaceholderOf(const std::string& key) const;

  // Returns the IP address of a sandbox that has processes. It is empty unless the network is
  // routed.
  std::string Address() const;

  // Open connections wait for a change, and then check that they are still allowed.
  kj::Promise<void> WhenChanged();
  void AnnounceChange();

  std::optional<ServiceAccess> service_access;
  StandIns stand_ins;

 private:
  jail::Listeners Wanted() const;
  bool HasHiddenSecrets() const;
  bool LeadsToProxy() const;
  Task<Fd> AskForListeners(jail::Jail& jail);
  Task<void> KeepServed(kj::Own<jail::Jail> jail, Fd hand_over);

  EventLoop& loop_;
  Egress& egress_;
  Sandbox& sandbox_;
  std::optional<std::pair<bool, bool>> served_;  // Whether the proxy and DNS are served.
  kj::Promise<void> serving_ = nullptr;
  kj::Own<kj::PromiseFulfiller<void>> change_;
  kj::ForkedPromise<void> changed_ = nullptr;
};

}  // namespace splox::network

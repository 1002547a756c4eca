// Gives a sandbox the network that its spec asks for.
#pragma once

#include <memory>

#include "jail/host/jail.h"
#include "supervisor/config/network_rules.h"
#include "supervisor/network/egress.h"
#include "supervisor/sandboxes/spec/spec.h"

namespace splox {
class Sandbox;
}  // namespace splox

namespace splox::network {

// What a service sandbox reaches, in place of the rules of its spec.
struct Errand {
  std::string package;
  std::weak_ptr<Sandbox> caller;
  Rules hosts;
  Rules allow;  // Beyond the caller's own rules, for a URL that the caller chose.
};

// One sandbox's way out, while it has processes.
class Link {
 public:
  Link(EventLoop& loop, Egress& egress, Sandbox& sandbox)
      : loop_(loop), egress_(egress), sandbox_(sandbox) {}

  // Makes the jail's network what the sandbox's spec says. What it sets up ends with the jail.
  Task<void> Arrange(jail::Jail& jail);

  // What leads programs to the proxy.
  Variables Settings() const;

  // Where the secret `key` may be sent. Empty if the sandbox has its value.
  const Rules& HostsOf(const std::string& key) const;
  std::string PlaceholderOf(const std::string& key) const;

  // Of a sandbox that has processes. Empty unless it is routed.
  std::string Address() const;

  kj::Promise<void> WhenChanged();

  std::optional<Errand> errand;

 private:
  jail::Listeners Wanted() const;
  bool HasHiddenSecrets() const;
  Task<Fd> AskForListeners(jail::Jail& jail);
  Task<void> KeepServed(kj::Own<jail::Jail> jail, Fd hand_over);
  void AnnounceChange();

  EventLoop& loop_;
  Egress& egress_;
  Sandbox& sandbox_;
  std::optional<std::pair<bool, bool>> served_;  // The proxy and the resolver.
  kj::Promise<void> serving_ = nullptr;
  kj::Own<kj::PromiseFulfiller<void>> change_;
  kj::ForkedPromise<void> changed_ = nullptr;
};

}  // namespace splox::network

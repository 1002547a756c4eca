#include "supervisor/sandboxes/network/link.h"

#include <algorithm>

#include "base/host_root.h"
#include "base/log.h"
#include "jail/protocol/layout.h"
#include "rpc/direct_pipe.h"
#include "supervisor/sandboxes/network/gate.h"
#include "supervisor/sandboxes/sandbox.h"

namespace splox::network {
namespace {

constexpr double kFirstRetrySeconds = 0.05, kLastRetrySeconds = 2;
constexpr char kOnlyProxy[] =
    "the sandbox's only way out is the proxy in $https_proxy, which this program did not use.";
constexpr char kOnlyNames[] =
    "the sandbox reaches only what its rules allow: a name over TCP, and an address only through "
    "the proxy in $https_proxy.";
constexpr char kOwnLoopback[] = "localhost,127.0.0.1,::1,0.0.0.0,sandbox";

}  // namespace

const Rules& Link::HostsOf(const std::string& key) const { return egress_.HostsOf(key); }

std::string Link::PlaceholderOf(const std::string& key) const {
  return "splox_placeholder_" + key + "_" + sandbox_.id();
}

std::string Link::Address() const { return egress_.router().AddressOf(sandbox_.jail()); }

bool Link::HasHiddenSecrets() const {
  return std::ranges::any_of(sandbox_.spec().secrets,
                             [this](auto& key) { return !HostsOf(key).empty(); });
}

bool Link::LeadsToProxy() const {
  const NetworkSpec& network = sandbox_.spec().network;
  return network.is_routed() ? HasHiddenSecrets() : !network.is_none();
}

jail::Listeners Link::Wanted() const {
  const NetworkSpec& network = sandbox_.spec().network;
  jail::Listeners wanted;
  wanted.set_proxy(LeadsToProxy() || std::ranges::any_of(network.rules, &Rule::is_for_node));
  // Stand-ins need the firewall, and so root.
  wanted.set_dns(!network.is_none() && IsHostRoot() && !service_access);
  return wanted;
}

Variables Link::Settings() const {
  if (!LeadsToProxy()) return {};
  Variables variables = HasHiddenSecrets() ? egress_.authority().Variables() : Variables();
  for (const char* name : {"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"}) {
    variables[name] = "http://127.0.0.1:" + std::to_string(jail::kProxyPort);
  }
  variables["no_proxy"] = variables["NO_PROXY"] = kOwnLoopback;
  variables["NODE_USE_ENV_PROXY"] = "1";
  return variables;
}

Task<void> Link::Arrange(jail::Jail& jail) {
  const auto held = kj::addRef(jail);
  const NetworkSpec& network = sandbox_.spec().network;
  jail.network_hint = network.is_none()     ? jail::kNoNetwork
                      : network.is_routed() ? ""
                      : Wanted().dns()      ? kOnlyNames
                                            : kOnlyProxy;
  AnnounceChange();
  auto routed = network.is_routed() ? egress_.router().Connect(jail, network.rules)
                                    : egress_.router().Disconnect(jail);
  const std::pair wanted(Wanted().proxy(), Wanted().dns());
  if (served_ != wanted) {
    serving_ = nullptr;
    served_.reset();
    Fd hand_over = co_await AskForListeners(jail);
    if (hand_over.get() >= 0 && (wanted.first || wanted.second)) {
      egress_.proxy().Bootstrap();  // If the proxy cannot start, this throws to the caller.
      served_ = wanted;
      serving_ = KeepServed(kj::addRef(jail), std::move(hand_over))
                     .Promise()
                     .exclusiveJoin(jail.WhenEnded().then([this] { served_.reset(); }))
                     .eagerlyEvaluate(nullptr);
    }
  }
  co_await routed;
}

Task<Fd> Link::AskForListeners(jail::Jail& jail) {
  jail::InitRequest request;
  *request.mutable_hand_over_listeners() = Wanted();
  Fd hand_over = co_await jail.AskToHandOver(std::move(request));
  if (hand_over.get() >= 0 || !jail.alive()) co_return hand_over;
  Fail("a program in the sandbox listens on port 61080 or 53, which its network needs.");
}

Task<void> Link::KeepServed(kj::Own<jail::Jail> jail, Fd hand_over) {
  for (double pause = kFirstRetrySeconds;; pause = std::min(2 * pause, kLastRetrySeconds)) {
    try {
      if (hand_over.get() < 0) hand_over = co_await AskForListeners(*jail);
      if (hand_over.get() < 0) co_return;
      auto call = egress_.proxy().Bootstrap().castAs<rpc::Gateway>().serveRequest();
      call.setHandOver(rpc::OfferDescriptor(std::exchange(hand_over, {})));
      call.setGate(ServeGate(egress_, sandbox_));
      co_await call.send();
    } catch (const kj::Exception& failure) {
      if (failure.getType() != kj::Exception::Type::DISCONNECTED) {
        log::Warning("sandbox ", sandbox_.name(), " has no gateway: ", failure.getDescription());
      }
    }
    co_await loop_.After(pause);
  }
}

kj::Promise<void> Link::WhenChanged() {
  if (change_.get() == nullptr) AnnounceChange();
  return changed_.addBranch();
}

void Link::AnnounceChange() {
  if (change_.get() != nullptr) change_->fulfill();
  auto next = kj::newPromiseAndFulfiller<void>();
  change_ = kj::mv(next.fulfiller);
  changed_ = next.promise.fork();
}

}  // namespace splox::network

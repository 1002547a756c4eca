#include "supervisor/network/gate.h"

#include <algorithm>

#include "rpc/cancellation.h"
#include "supervisor/audit_entry.h"
#include "supervisor/names.h"
#include "supervisor/network/policy.h"
#include "supervisor/network/upstream_proxy.h"
#include "supervisor/wire.h"

namespace splox::network {
namespace {

// So that a program that tries without end cannot push everything else out of the audit log.
constexpr int kMostAuditedInASecond = 20;
constexpr size_t kLongestReason = 300;

class Keeper {
 public:
  Keeper(Site& site, std::weak_ptr<Sandbox> sandbox) : site(site), sandbox_(std::move(sandbox)) {}

  std::shared_ptr<Sandbox> sandbox() const {
    if (sandbox_.expired()) Fail("the sandbox is gone");
    return sandbox_.lock();
  }

  bool Lists(const Rule& destination) const {
    const NetworkSpec& network = sandbox()->spec().network;
    return network.is_routed() || AnyCovers(network.rules, destination);
  }

  Policy CurrentPolicy() const { return {OwnAddresses(), site.config.subnet}; }

  std::string HowToAllow(const Rule& rule) const {
    const auto held = sandbox();
    const std::string& name = held->name();
    const std::string option = "--allow " + rule.Text();
    if (held->identity().ephemeral) return "An operator can allow it with `" + option + "`.";
    return "An operator can allow it with `splox-node sandbox network " + name + " " + option +
           "`.";
  }

  std::string Refuse(const std::string& destination, const std::string& why) {
    return Tell("the node refused a connection to ", destination, "refused", why);
  }

  // Tells the agent and the audit log, and returns the words.
  std::string Tell(const char* opening, const std::string& destination, const char* key,
                   const std::string& why) {
    const auto held = sandbox();
    std::string text = held->grants().secrets.Redact(opening + destination + ": " + why);
    if (held->has_processes()) held->jail().Notify(text);
    if (const int64_t now = NowMilliseconds() / 1000; std::exchange(second_, now) != now)
      audited_ = 0;
    if (++audited_ <= kMostAuditedInASecond) {
      AuditEntry("sandbox", "egress", held.get())
          .Add("host", destination)
          .Add(key, why)
          .WriteTo(site);
    }
    return text;
  }

  Site& site;

 private:
  const std::weak_ptr<Sandbox> sandbox_;
  int64_t second_ = 0;
  int audited_ = 0;
};

class PassageServer final : public rpc::Passage::Server {
 public:
  PassageServer(std::shared_ptr<Keeper> keeper, Rule destination)
      : keeper_(std::move(keeper)), destination_(std::move(destination)) {}

 protected:
  kj::Promise<void> choose(ChooseContext context) override {
    const Policy policy = keeper_->CurrentPolicy();
    std::optional<Range> refused;
    for (const auto text : context.getParams().getAddresses()) {
      const std::optional<Range> address = Range::Parse(FromWire(text));
      if (address && Permits(policy, *address)) {
        chosen_.push_back(*address);
      } else if (!refused) {
        refused = address;
      }
    }
    auto texts = context.getResults().initAddresses(chosen_.size());
    for (size_t i = 0; i < chosen_.size(); ++i) texts.set(i, chosen_[i].Text());
    if (!chosen_.empty() || !refused) return kj::READY_NOW;
    const std::string why = refused->Text() + " is " + policy.GuardOf(*refused).value().what +
                            ", which a rule has to name. " +
                            keeper_->HowToAllow({"", refused, destination_.port});
    context.getResults().setRefusal(keeper_->Refuse(destination_.Text(), why));
    return kj::READY_NOW;
  }

  kj::Promise<void> fail(FailContext context) override {
    const std::string why =
        ValidText(FromWire(context.getParams().getReason()).substr(0, kLongestReason));
    context.getResults().setRefusal(
        keeper_->Tell("the node cannot reach ", destination_.Text(), "failed", why));
    return kj::READY_NOW;
  }

  kj::Promise<void> watch(WatchContext context) override {
    rpc::AllowCancellation(context);
    return AwaitRevocation();
  }

 private:
  bool Permits(const Policy& policy, const Range& address) const {
    return policy.Permits(keeper_->sandbox()->spec().network.rules, address, destination_.port);
  }

  Task<void> AwaitRevocation() {
    for (;;) {
      const Policy policy = keeper_->CurrentPolicy();
      const auto is_permitted = [&](const Range& address) { return Permits(policy, address); };
      if (!keeper_->Lists(destination_) || !std::ranges::all_of(chosen_, is_permitted)) co_return;
      auto changed = keeper_->sandbox()->link().WhenChanged();
      co_await changed;
    }
  }

  const std::shared_ptr<Keeper> keeper_;
  const Rule destination_;
  std::vector<Range> chosen_;
};

class GateServer final : public rpc::Gate::Server {
 public:
  explicit GateServer(std::shared_ptr<Keeper> keeper) : keeper_(std::move(keeper)) {}

 protected:
  kj::Promise<void> request(RequestContext context) override {
    const auto params = context.getParams();
    const std::optional<Rule> destination = Rule::For(FromWire(params.getHost()), params.getPort());
    try {
      if (!destination) Fail("it is neither a host's name nor an address.");
      if (!keeper_->Lists(*destination))
        Fail("no rule allows it. " + keeper_->HowToAllow(*destination));
      WriteRoute(*destination, context.getResults().initRoute());
    } catch (...) {
      context.getResults().initRoute();
      context.getResults().setRefusal(
          keeper_->Refuse(destination ? destination->Text() : "a host", CurrentFailure()));
    }
    return kj::READY_NOW;
  }

 private:
  void WriteRoute(const Rule& destination, rpc::Route::Builder route) {
    if (const std::optional<UpstreamProxy> proxy = UpstreamProxyFor(destination)) {
      route.setProxyHost(proxy->host);
      route.setProxyPort(proxy->port);
      route.setProxyAuthorization(proxy->authorization);
    }
    const auto sandbox = keeper_->sandbox();
    std::vector<std::string> keys;
    for (const std::string& key : sandbox->spec().secrets) {
      if (AnyCovers(sandbox->link().HostsOf(key), destination)) keys.push_back(key);
    }
    auto secrets = route.initSecrets(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) {
      secrets[i].setPlaceholder(sandbox->link().PlaceholderOf(keys[i]));
      secrets[i].setValue(sandbox->grants().ReadSecret(keys[i]));
    }
    if (!keys.empty())
      route.setIdentity(keeper_->site.proxy_authority.IdentityFor(destination.Host()));
    route.setPassage(kj::heap<PassageServer>(keeper_, destination));
  }

  const std::shared_ptr<Keeper> keeper_;
};

}  // namespace

rpc::Gate::Client ServeGate(Site& site, std::weak_ptr<Sandbox> sandbox) {
  return kj::heap<GateServer>(std::make_shared<Keeper>(site, std::move(sandbox)));
}

}  // namespace splox::network

#include "supervisor/sandboxes/network/gate.h"

#include <algorithm>

#include "base/clock.h"
#include "base/config_advice.h"
#include "rpc/cancellation.h"
#include "rpc/wire.h"
#include "supervisor/network/policy.h"
#include "supervisor/network/upstream_proxy.h"
#include "supervisor/sandboxes/audit_entry.h"

namespace splox::network {
namespace {

// This limit keeps a program that retries without end from flooding the audit log.
constexpr int kMostAuditedInASecond = 20;
constexpr size_t kLongestReason = 300;

// Judges the connections of a sandbox, or those that a package makes in one of its calls.
class AccessCheck {
 public:
  enum class For { kSandbox, kCaller, kPackage };

  AccessCheck(Egress& egress, std::weak_ptr<Sandbox> sandbox)
      : egress(egress), sandbox_(std::move(sandbox)) {}
  AccessCheck(Egress& egress, const ServiceAccess& access, For purpose)
      : egress(egress),
        purpose(purpose),
        sandbox_(access.caller),
        package_(access.package),
        rules_(purpose == For::kCaller ? access.allow : access.hosts) {}

  std::shared_ptr<Sandbox> sandbox() const {
    if (sandbox_.expired()) Fail("the sandbox is gone");
    return sandbox_.lock();
  }

  bool Lists(const Rule& destination) const {
    if (AnyCovers(rules_, destination)) return true;
    const NetworkSpec& network = sandbox()->spec().network;
    return purpose != For::kPackage && ((network.is_routed() && !destination.is_for_node()) ||
                                        AnyCovers(network.rules, destination));
  }

  // The operator has named a package's own hosts, so they may be anywhere.
  bool Permits(const Policy& policy, const Rule& destination, const Range& address) const {
    if (destination.is_for_node())
      return true;  // A rule has named it, and the gateway looks nothing up.
    if (policy.Permits(rules_, address, destination.port)) return true;
    if (purpose == For::kPackage) return std::ranges::count(rules_, destination) > 0;
    return policy.Permits(sandbox()->spec().network.rules, address, destination.port);
  }

  // Returns the keys of the secrets that the proxy puts into requests to `destination`.
  std::vector<std::string> SecretsFor(const Rule& destination) const {
    std::vector<std::string> keys;
    if (purpose != For::kSandbox) return keys;
    const auto held = sandbox();
    for (const std::string& key : held->spec().secrets) {
      if (AnyCovers(held->link().HostsOf(key), destination)) keys.push_back(key);
    }
    return keys;
  }

  Policy CurrentPolicy() const { return egress.CurrentPolicy(); }

  std::string HowToAllow(const Rule& rule) const {
    if (purpose == For::kPackage) return "It is no host of the package " + package_ + ".";
    const auto held = sandbox();
    std::string command = "--allow " + rule.Text();
    if (!held->identity().ephemeral) {
      command = "splox-node sandbox network " + held->name() + " " + command;
    }
    return "An operator can allow it with `" + command + "`" +
           (package_.empty() ? "."
                             : ", or with allow in [packages." + package_ + "]." + kReloadAdvice);
  }

  std::string Refuse(const std::string& destination, const std::string& why) {
    return Tell("the node refused a connection to ", destination, "refused", why);
  }

  // Reports a failed connection to the agent and the audit log, and returns the message.
  std::string Tell(const char* opening, const std::string& destination, const char* key,
                   const std::string& why) {
    const auto held = sandbox();
    std::string text = held->grants().secrets.Redact(opening + destination + ": " + why);
    if (purpose == For::kSandbox && held->has_processes()) held->jail().Notify(text);
    if (const int64_t now = NowMilliseconds() / 1000; std::exchange(second_, now) != now)
      audited_ = 0;
    if (++audited_ <= kMostAuditedInASecond) {
      AuditEntry("sandbox", "egress", held.get())
          .Add("host", destination)
          .Add(key, why)
          .WriteTo(egress.audit());
    }
    return text;
  }

  Egress& egress;
  const For purpose = For::kSandbox;

 private:
  const std::weak_ptr<Sandbox> sandbox_;
  const std::string package_;
  const Rules rules_;  // The rules of the package, if a package makes the connection.
  int64_t second_ = 0;
  int audited_ = 0;
};

class PassageServer final : public rpc::Passage::Server {
 public:
  PassageServer(std::shared_ptr<AccessCheck> check, Rule destination)
      : check_(std::move(check)),
        destination_(std::move(destination)),
        secrets_(check_->SecretsFor(destination_)) {}

 protected:
  kj::Promise<void> choose(ChooseContext context) override {
    const Policy policy = check_->CurrentPolicy();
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
                            check_->HowToAllow({"", refused, destination_.port});
    context.getResults().setRefusal(check_->Refuse(destination_.Text(), why));
    return kj::READY_NOW;
  }

  kj::Promise<void> fail(FailContext context) override {
    const std::string why =
        ValidText(FromWire(context.getParams().getReason()).substr(0, kLongestReason));
    context.getResults().setRefusal(
        check_->Tell("the node cannot reach ", destination_.Text(), "failed", why));
    return kj::READY_NOW;
  }

  kj::Promise<void> watch(WatchContext context) override {
    rpc::AllowCancellation(context);
    return AwaitRevocation();
  }

 private:
  bool Permits(const Policy& policy, const Range& address) const {
    return check_->Permits(policy, destination_, address);
  }

  Task<void> AwaitRevocation() {
    for (;;) {
      const Policy policy = check_->CurrentPolicy();
      const auto is_permitted = [&](const Range& address) { return Permits(policy, address); };
      if (!check_->Lists(destination_) || !std::ranges::all_of(chosen_, is_permitted)) co_return;
      if (check_->SecretsFor(destination_) != secrets_) co_return;
      auto changed = check_->sandbox()->link().WhenChanged();
      co_await changed;
    }
  }

  const std::shared_ptr<AccessCheck> check_;
  const Rule destination_;
  const std::vector<std::string> secrets_;
  std::vector<Range> chosen_;
};

class GateServer final : public rpc::Gate::Server {
 public:
  GateServer(std::shared_ptr<AccessCheck> check, std::shared_ptr<AccessCheck> for_caller)
      : check_(std::move(check)), for_caller_(std::move(for_caller)) {}

 protected:
  kj::Promise<void> request(RequestContext context) override {
    const auto params = context.getParams();
    const std::shared_ptr<AccessCheck>& check = params.getForCaller() ? for_caller_ : check_;
    const std::optional<Rule> destination = Rule::For(FromWire(params.getHost()), params.getPort());
    try {
      if (!destination) Fail("it is neither a host's name nor an address.");
      if (!check->Lists(*destination))
        Fail("no rule allows it. " + check->HowToAllow(*destination));
      WriteRoute(check, *destination, context.getResults().initRoute());
    } catch (...) {
      context.getResults().initRoute();
      context.getResults().setRefusal(
          check->Refuse(destination ? destination->Text() : "a host", CurrentFailure()));
    }
    return kj::READY_NOW;
  }

  kj::Promise<void> resolve(ResolveContext context) override { return Resolve(context); }
  Task<void> Resolve(ResolveContext context) {
    const auto sandbox = check_->sandbox();
    const NetworkSpec& network = sandbox->spec().network;
    std::optional<Rule> host = Rule::For(FromWire(context.getParams().getName()), UINT16_MAX);
    if (network.is_routed() && !(host && host->is_for_node()))
      co_return context.getResults().setRelays(true);
    if (!host || host->range) co_return;
    host->port = 0;
    const auto names_it = [&host](const Rule& rule) {
      return rule.Covers({host->name, {}, rule.port});
    };
    try {
      if (std::ranges::none_of(network.rules, names_it))
        Fail("no rule allows it. " + check_->HowToAllow(*host));
      auto redirected = sandbox->link().stand_ins.Redirect(sandbox->jail());
      co_await redirected;
      context.getResults().setAddress(sandbox->link().stand_ins.AddressOf(host->name));
    } catch (...) {
      check_->Refuse(host->name, CurrentFailure());
    }
  }

  kj::Promise<void> nameOf(NameOfContext context) override {
    const auto sandbox = check_->sandbox();
    context.getResults().setName(AsText(sandbox->link().stand_ins.NameOf(
        context.getParams().getAddress(), sandbox->spec().network.rules)));
    return kj::READY_NOW;
  }

 private:
  static void WriteRoute(const std::shared_ptr<AccessCheck>& check, const Rule& destination,
                         rpc::Route::Builder route) {
    if (destination.is_for_node()) {
      route.setIsToNode(true);
    } else if (const std::optional<UpstreamProxy> proxy = UpstreamProxyFor(destination)) {
      route.setProxyHost(proxy->host);
      route.setProxyPort(proxy->port);
      route.setProxyAuthorization(proxy->authorization);
    }
    route.setPassage(kj::heap<PassageServer>(check, destination));
    if (check->purpose != AccessCheck::For::kSandbox) return;
    const auto sandbox = check->sandbox();
    const std::vector<std::string> keys = check->SecretsFor(destination);
    auto secrets = route.initSecrets(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) {
      secrets[i].setPlaceholder(sandbox->link().PlaceholderOf(keys[i]));
      secrets[i].setValue(sandbox->grants().ReadSecret(keys[i]));
    }
    if (!keys.empty()) route.setIdentity(check->egress.authority().IdentityFor(destination.Host()));
  }

  const std::shared_ptr<AccessCheck> check_, for_caller_;
};

}  // namespace

rpc::Gate::Client ServeGate(Egress& egress, Sandbox& sandbox) {
  if (const std::optional<ServiceAccess>& access = sandbox.link().service_access) {
    return kj::heap<GateServer>(
        std::make_shared<AccessCheck>(egress, *access, AccessCheck::For::kPackage),
        std::make_shared<AccessCheck>(egress, *access, AccessCheck::For::kCaller));
  }
  const auto check = std::make_shared<AccessCheck>(egress, sandbox.weak_from_this());
  return kj::heap<GateServer>(check, check);
}

}  // namespace splox::network

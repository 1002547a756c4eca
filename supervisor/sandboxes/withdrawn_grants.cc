#include "supervisor/sandboxes/withdrawn_grants.h"

#include <algorithm>
#include <sstream>

#include "base/log.h"
#include "rpc/wire.h"
#include "supervisor/network/policy.h"
#include "supervisor/sandboxes/spec/spec.h"
#include "supervisor/store/past_grants.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

PastGrant AsPastGrant(const network::Rules& rules, bool routed, bool debugging, bool nested) {
  PastGrant grant{"", routed, debugging, nested};
  for (const network::Rule& rule : rules) grant.allow += rule.Text() + " ";
  return grant;
}

network::Rules RulesOfGrant(const PastGrant& grant) {
  network::Rules rules;
  std::istringstream words(grant.allow);
  for (std::string word; words >> word;) rules.push_back(network::Rule::Parse(word));
  return rules;
}

PastGrant GrantIn(const PastGrants& grants, const std::string& key) {
  const auto found = grants.find(key);
  return found == grants.end() ? PastGrant() : found->second;
}

// One pass over the sandboxes of all tenants.
class Regranting {
 public:
  Regranting(const Config& config, Tenants& tenants, Store& store)
      : tenants_(tenants),
        store_(store),
        policy_(network::OwnAddresses(), config.subnet),
        past_(ReadPastGrants(store.database())),
        lost_before_(ReadLostGrants(store.database())) {
    for (const auto& [name, client] : config.clients) {
      const PastGrant grant =
          AsPastGrant(client.allow, client.routed, client.debugging, client.nested);
      if (grant != PastGrant()) current_[name] = grant;
    }
  }

  // Makes `spec` fit the tenant's grants. Returns whether the sandbox's processes must end.
  bool Adjust(const std::string& id, const std::string& name, Spec& spec) {
    const Grants& now = tenants_.GrantsOf(TenantOf(name));
    const std::string had = DescribeAccess(spec);
    const bool was_debugging = spec.debugging, was_nested = spec.nested;
    const PastGrant whole = Fit(spec, GrantIn(lost_before_, id), now);
    if (whole !=
        AsPastGrant(spec.network.rules, spec.network.is_routed(), spec.debugging, spec.nested))
      lost_[id] = whole;
    if (DescribeAccess(spec) != had) {
      specs_[id] = SerializeSpec(spec);
      log::Warning("sandbox ", name, " follows a change in its tenant's grants. It had: ", had);
    }
    const auto is_withdrawn = [&](const auto& key) { return !now.config.secrets.contains(key); };
    return (was_debugging && !spec.debugging) || (was_nested && !spec.nested) ||
           std::ranges::any_of(spec.secrets, is_withdrawn);
  }

  // The next supervisor puts the sandbox into that state, if this one does not get to it.
  void Halt(const std::string& id, const std::string& name, bool is_paused) {
    wanted_[id] = is_paused ? "stopped" : "asleep";
    log::Warning("stopping sandbox ", name, ", whose processes hold a withdrawn grant");
  }

  void Record() {
    store_.database().Transact(Database::Commit::kWritten, [this] {
      for (const auto& [id, spec] : specs_) store_.ChangeSandbox(id, spec);
      for (const auto& [id, wanted] : wanted_) store_.WantSandbox(id, wanted);
      if (current_ != past_) ReplacePastGrants(store_.database(), current_);
      if (lost_ != lost_before_) ReplaceLostGrants(store_.database(), lost_);
    });
  }

 private:
  // Returns what the sandbox would have if nothing had ever been withdrawn. Of that, it keeps what
  // is granted now, and what it has although no earlier grant covered it.
  PastGrant Fit(Spec& spec, const PastGrant& lost, const Grants& now) const {
    const PastGrant past = GrantIn(past_, now.tenant);
    const NetworkSpec has = spec.network;
    network::Rules rules = RulesOfGrant(lost);
    for (const network::Rule& rule : has.rules) {
      if (std::ranges::count(rules, rule) == 0) rules.push_back(rule);
    }
    PastGrant whole = AsPastGrant(rules, lost.routed || has.is_routed(),
                                  lost.debugging || spec.debugging, lost.nested || spec.nested);

    const network::Rules allowed_before = RulesOfGrant(past);
    std::erase_if(rules, [&](const network::Rule& rule) {
      if (policy_.Grants(now.client.allow, rule)) return false;
      return std::ranges::count(has.rules, rule) == 0 || policy_.Grants(allowed_before, rule);
    });
    if (whole.routed && (now.client.routed || (has.is_routed() && !past.routed))) {
      spec.network.kind = rpc::Network::ROUTED;
    } else if (whole.routed) {
      spec.network.kind = rules.empty() ? rpc::Network::NONE : rpc::Network::ALLOW;
    }
    spec.network.rules = std::move(rules);
    spec.debugging =
        whole.debugging && (now.client.debugging || (spec.debugging && !past.debugging));
    spec.nested = whole.nested && (now.client.nested || (spec.nested && !past.nested));
    return whole;
  }

  Tenants& tenants_;
  Store& store_;
  const network::Policy policy_;
  const PastGrants past_, lost_before_;
  PastGrants current_, lost_;
  std::map<std::string, std::string> specs_;  // The key of this and the next is a sandbox's id.
  std::map<std::string, const char*> wanted_;
};

}  // namespace

void ApplyGrantsToStored(const Config& config, Tenants& tenants, Store& store) {
  Regranting regranting(config, tenants, store);
  for (const SandboxRecord& record : store.Sandboxes()) {
    if (TenantOf(record.name).empty() || !record.whole) continue;
    Spec spec;
    try {
      spec = Deserialize<rpc::SandboxSpec>(record.spec, ReadSpec);
    } catch (const kj::Exception&) {
      continue;  // Sandboxes::Open reports the damaged record, and stops its processes.
    }
    const bool must_stop = regranting.Adjust(record.id, record.name, spec);
    if (must_stop && record.wanted != "stopped" && record.wanted != "asleep")
      regranting.Halt(record.id, record.name, record.wanted == "paused");
  }
  regranting.Record();
}

kj::Promise<void> ApplyGrantsToLive(const Config& config, Tenants& tenants, Store& store,
                                    Sandboxes& sandboxes) {
  Regranting regranting(config, tenants, store);
  kj::Vector<kj::Promise<void>> steps;
  for (const SandboxPtr& sandbox : sandboxes.List()) {
    if (sandbox->tenant().empty()) continue;
    Spec spec = sandbox->spec();
    const bool must_stop = regranting.Adjust(sandbox->id(), sandbox->name(), spec);
    steps.add(sandbox->Regrant(spec));
    if (!must_stop || !sandbox->state().takes_room()) continue;
    const bool is_paused =
        sandbox->state().phase() == SandboxState::Phase::kPaused && !sandbox->state().asleep();
    regranting.Halt(sandbox->id(), sandbox->name(), is_paused);
    if (sandbox->identity().ephemeral) {
      steps.add(sandboxes.Remove(sandbox));
    } else {
      steps.add(is_paused ? sandbox->Stop() : sandbox->Sleep());
    }
  }
  // The record comes last, because a full disk must not keep a grant in force.
  regranting.Record();
  return kj::joinPromises(steps.releaseAsArray());
}

}  // namespace splox

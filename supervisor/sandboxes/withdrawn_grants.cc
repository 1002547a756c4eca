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

PastGrants GrantsToRemember(const Config& config) {
  PastGrants grants;
  for (const auto& [name, client] : config.clients) {
    PastGrant grant{"", client.routed, client.debugging};
    for (const network::Rule& rule : client.allow) grant.allow += rule.Text() + " ";
    if (grant != PastGrant()) grants[name] = grant;
  }
  return grants;
}

void NarrowNetwork(NetworkSpec& spec, const PastGrant& past, const Grants& now) {
  if (spec.is_none()) return;
  network::Rules allowed_before;
  std::istringstream words(past.allow);
  for (std::string word; words >> word;) allowed_before.push_back(network::Rule::Parse(word));
  const network::Policy policy(network::OwnAddresses(), now.config.subnet);
  std::erase_if(spec.rules, [&](const network::Rule& rule) {
    return policy.Grants(allowed_before, rule) && !policy.Grants(now.client.allow, rule);
  });
  if (spec.is_routed() && past.routed && !now.client.routed) {
    spec.kind = spec.rules.empty() ? rpc::Network::NONE : rpc::Network::ALLOW;
  }
}

void NarrowSandbox(Store& store, const SandboxRecord& record, const PastGrant& past,
                   const Grants& now) {
  Spec spec;
  try {
    spec = Deserialize<rpc::SandboxSpec>(record.spec, ReadSpec);
  } catch (const kj::Exception&) {
    return;  // Sandboxes::Open reports the damaged record, and stops its processes.
  }
  const std::string had = DescribeAccess(spec);
  NarrowNetwork(spec.network, past, now);
  const bool loses_debugging = spec.debugging && past.debugging && !now.client.debugging;
  if (loses_debugging) spec.debugging = false;
  if (DescribeAccess(spec) != had) {
    store.ChangeSandbox(record.id, SerializeSpec(spec));
    log::Warning("sandbox ", record.name,
                 " loses what its tenant is no longer granted. It had: ", had);
  }
  const auto is_withdrawn = [&](const std::string& key) {
    return !now.config.secrets.contains(key);
  };
  const bool must_stop = loses_debugging || std::ranges::any_of(spec.secrets, is_withdrawn);
  if (must_stop && record.wanted != "stopped" && record.wanted != "asleep") {
    store.WantSandbox(record.id, record.wanted == "paused" ? "stopped" : "asleep");
    log::Warning("stopping sandbox ", record.name, ", whose processes hold a withdrawn grant");
  }
}

}  // namespace

void ApplyWithdrawnGrants(const Config& config, Tenants& tenants, Store& store) {
  const PastGrants past = ReadPastGrants(store.database()), current = GrantsToRemember(config);
  store.database().Transact(Database::Commit::kWritten, [&] {
    for (const SandboxRecord& record : store.Sandboxes()) {
      const std::string tenant = TenantOf(record.name);
      if (tenant.empty() || !record.whole) continue;
      NarrowSandbox(store, record, past.contains(tenant) ? past.at(tenant) : PastGrant(),
                    tenants.GrantsOf(tenant));
    }
    if (current != past) ReplacePastGrants(store.database(), current);
  });
}

}  // namespace splox

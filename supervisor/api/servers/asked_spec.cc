#include "supervisor/api/servers/asked_spec.h"

#include "base/wording.h"
#include "rpc/wire.h"
#include "supervisor/sandboxes/spec/tenant_limits.h"
#include "supervisor/store/tenant_names.h"

namespace splox {

Spec ReadAsked(Node& node, const ClientPtr& client, const std::string& name,
               rpc::SandboxSpec::Reader wire) {
  if (wire.totalSize().wordCount * sizeof(capnp::word) > kLargestSpec) {
    Fail("a sandbox's spec is at most 2 MiB, with its variables");
  }
  Spec spec = ReadSpec(wire);
  if (!client->admin()) CheckAsked(node.tenants.GrantsOf(client->tenant), spec);
  if (name.find('@') == std::string::npos) return spec;
  const auto tenant = node.config.clients.find(TenantOf(name));
  if (tenant == node.config.clients.end() || tenant->second.admin) {
    Fail(Quoted(name) + " cannot name a sandbox: after \"@\" comes a tenant of the config.");
  }
  return spec;
}

bool HasDefaults(rpc::SandboxSpec::Reader wire) {
  return wire.hasDefaults() || wire.hasHarnessGit();
}

Task<Defaulted> FillInAsked(Node& node, ClientPtr client, std::string name, Spec spec,
                            rpc::SandboxSpec::Reader wire) {
  const std::string tenant = name.empty() ? client->tenant : TenantOf(name);
  const Defaulted filled =
      co_await node.harness_defaults.FillIn(tenant, spec, FromWire(wire.getDefaults()));
  if (!client->admin()) CheckAsked(node.tenants.GrantsOf(client->tenant), filled.spec);
  co_return filled;
}

}  // namespace splox

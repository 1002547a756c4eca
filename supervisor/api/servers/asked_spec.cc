#include "supervisor/api/servers/asked_spec.h"

#include "base/wording.h"
#include "rpc/wire.h"
#include "supervisor/sandboxes/spec/change.h"
#include "supervisor/sandboxes/spec/tenant_limits.h"
#include "supervisor/store/tenant_names.h"

namespace splox {

Spec ReadAsked(Node& node, const ClientPtr& client, const std::string& name,
               rpc::SandboxSpec::Reader wire) {
  if (wire.totalSize().wordCount * sizeof(capnp::word) > kLargestSpec) {
    Fail("a sandbox's spec is at most 2 MiB, with its variables");
  }
  Spec spec = ReadSpec(wire);
  spec.image = node.images.NameFor(spec.image, node.tenants.GrantsOf(client->tenant));
  if (!client->admin()) CheckAsked(node.tenants.GrantsOf(client->tenant), spec);
  RequireKnownTenant(node, "sandbox", name);
  return spec;
}

void RequireKnownTenant(Node& node, const std::string& noun, const std::string& name) {
  if (name.find('@') == std::string::npos) return;
  const auto tenant = node.config.clients.find(TenantOf(name));
  if (tenant != node.config.clients.end() && !tenant->second.admin) return;
  Fail(Quoted(name) + " cannot name a " + noun + ": after \"@\" comes a tenant of the config.");
}

Spec ReadChange(Node& node, const ClientPtr& client, const Sandbox& sandbox, Spec base,
                rpc::SpecChange::Reader change) {
  return ApplyChange(std::move(base), ReadAsked(node, client, sandbox.name(), change.getSpec()),
                     change);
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

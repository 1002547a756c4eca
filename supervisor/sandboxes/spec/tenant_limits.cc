#include "supervisor/sandboxes/spec/tenant_limits.h"

#include <algorithm>

#include "base/check.h"
#include "base/quantities.h"
#include "base/wording.h"
#include "supervisor/network/policy.h"

namespace splox {

void CheckAsked(const Grants& grants, const Spec& asked) {
  if (asked.harness || !asked.mounts.empty()) {
    Fail(
        "a tenant cannot mount the node's files. Bring a harness with --harness-copy or "
        "--harness-git, and other files with `splox-node cp`.");
  }
  if (asked.debugging && !grants.client.debugging) {
    Fail("this tenant may not ask for debugging. The operator can set it in [clients." +
         grants.tenant + "].");
  }
  if (!grants.HasImage(asked.image)) {
    Fail("this tenant has no image " + Quoted(asked.image) + ". " + grants.HowToGet("images", "") +
         ".");
  }
  CheckNetwork(grants, asked.network, {});
  const auto at_most = [&grants](bool exceeds, const std::string& key, const std::string& most) {
    if (!exceeds) return;
    Fail("this tenant's sandboxes have at most " + most + ". The operator can raise " + key +
         " in [clients." + grants.tenant + ".sandbox].");
  };
  at_most(asked.limits.memory_bytes > grants.config.memory, "memory",
          FormatSize(grants.config.memory) + " of memory");
  at_most(asked.disk_bytes > grants.config.disk, "disk",
          FormatSize(grants.config.disk) + " of disk");
  at_most(asked.limits.pids > grants.config.pids, "pids",
          std::to_string(grants.config.pids) + " processes");
  at_most(grants.config.cpus > 0 && asked.limits.cpus > grants.config.cpus, "cpus",
          kj::str(grants.config.cpus, " CPUs").cStr());
}

void CheckNetwork(const Grants& grants, const NetworkSpec& asked, const NetworkSpec& had) {
  if (asked.is_routed() && !had.is_routed() && !grants.client.routed) {
    Fail("this tenant may not ask for --net routed. " + grants.HowToGet("routed", "") + ".");
  }
  if (asked.rules.empty()) return;
  const network::Policy policy(network::OwnAddresses(), grants.config.subnet);
  for (const network::Rule& rule : asked.rules) {
    if (std::ranges::count(had.rules, rule) > 0 || policy.Grants(grants.client.allow, rule))
      continue;
    Fail("this tenant may not allow " + rule.Text() + ". " + grants.HowToGet("allow", "") + ".");
  }
}

}  // namespace splox

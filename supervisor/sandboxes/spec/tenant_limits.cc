#include "supervisor/sandboxes/spec/tenant_limits.h"

#include <algorithm>

#include "base/config_advice.h"
#include "base/errors.h"
#include "base/wording.h"
#include "supervisor/network/policy.h"

namespace splox {

void CheckAsked(const Grants& grants, const Spec& asked, SpecFields fields) {
  for (const SpecField& field : fields) {
    if (!field.member.is_set(asked)) continue;
    if (field.tenant == nullptr) {
      Fail("only an admin may set " + Quoted(field.member.name()) + " in a sandbox's spec.");
    }
    field.tenant(grants, asked);
  }
}

void CheckNetwork(const Grants& grants, const NetworkSpec& asked, const NetworkSpec& had) {
  if (asked.is_routed() && !had.is_routed() && !grants.client.routed) {
    Fail("this tenant may not ask for --net routed. " + grants.HowToGet("routed", "") + "." +
         kReloadAdvice);
  }
  if (asked.rules.empty()) return;
  const network::Policy policy(network::OwnAddresses(), grants.config.subnet);
  for (const network::Rule& rule : asked.rules) {
    if (std::ranges::count(had.rules, rule) > 0 || policy.Grants(grants.client.allow, rule))
      continue;
    Fail("this tenant may not allow " + rule.Text() + ". " + grants.HowToGet("allow", "") + "." +
         kReloadAdvice);
  }
}

}  // namespace splox

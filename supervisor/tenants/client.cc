#include "supervisor/tenants/client.h"

#include "base/errors.h"
#include "base/names.h"
#include "base/wording.h"
#include "supervisor/store/tenant_names.h"

namespace splox {

bool Client::Sees(const std::string& sandbox) const {
  return admin() || TenantOf(sandbox) == tenant;
}

std::string Client::Shown(const std::string& sandbox) const {
  return admin() ? sandbox : WithoutTenant(sandbox);
}

std::string Client::Qualified(const std::string& sandbox) const {
  return sandbox.empty() ? "" : WithTenant(sandbox, tenant);
}

std::string Client::NameOfFork(const std::string& fork, const std::string& source) const {
  const bool names_tenant =
      admin() && !TenantOf(source).empty() && TenantOf(fork) == TenantOf(source);
  const std::string bare = names_tenant ? WithoutTenant(fork) : fork;
  CheckName("sandbox", bare);
  return WithTenant(bare, TenantOf(source));
}

void Client::RequireAdmin() const {
  if (!admin()) Fail("only an admin may do that, and " + Quoted(tenant) + " is a tenant.");
}

}  // namespace splox

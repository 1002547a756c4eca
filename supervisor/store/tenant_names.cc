#include "supervisor/store/tenant_names.h"

namespace splox {

std::string TenantOf(std::string_view sandbox) {
  const size_t at = sandbox.rfind('@');
  return std::string(at == std::string_view::npos ? "" : sandbox.substr(at + 1));
}

std::string WithoutTenant(std::string_view sandbox) {
  return std::string(sandbox.substr(0, sandbox.rfind('@')));
}

std::string WithTenant(const std::string& name, const std::string& tenant) {
  return tenant.empty() || TenantOf(name) == tenant ? name : name + "@" + tenant;
}

}  // namespace splox

// The node calls a tenant's sandbox or actor NAME@TENANT, and stores it under that name.
#pragma once

#include <string>
#include <string_view>

namespace splox {

// Empty for a name without "@", which belongs to the node's admins.
std::string TenantOf(std::string_view sandbox);
std::string WithoutTenant(std::string_view sandbox);
std::string WithTenant(const std::string& name, const std::string& tenant);

}  // namespace splox

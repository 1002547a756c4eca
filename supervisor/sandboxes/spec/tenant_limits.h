// Checks a sandbox's spec against what a tenant is granted.
#pragma once

#include "supervisor/sandboxes/spec/fields.h"
#include "supervisor/tenants/grants.h"

namespace splox {

// Fails if the tenant may not ask for that spec. An admin's request is not checked, even when the
// sandbox is for a tenant.
void CheckAsked(const Grants& grants, const Spec& asked, SpecFields fields = AllSpecFields());

// Fails if the tenant may not ask for what `asked` adds to the network that a sandbox `had`.
void CheckNetwork(const Grants& grants, const NetworkSpec& asked, const NetworkSpec& had);

}  // namespace splox

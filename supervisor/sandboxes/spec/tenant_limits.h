// Checks a sandbox's spec against what a tenant is granted.
#pragma once

#include "supervisor/sandboxes/spec/spec.h"
#include "supervisor/tenants/grants.h"

namespace splox {

// Fails if the tenant itself may not ask for that. An admin may, on its behalf.
void CheckAsked(const Grants& grants, const Spec& asked);

// The same for what `asked` adds to a network.
void CheckNetwork(const Grants& grants, const NetworkSpec& asked, const NetworkSpec& had);

}  // namespace splox

// Takes from a tenant's existing sandboxes what the operator has withdrawn from that tenant in the
// config. An admin may give such a sandbox more than its tenant was ever granted, and that stays.
#pragma once

#include "supervisor/store/store.h"
#include "supervisor/tenants/grants.h"

namespace splox {

// Rewrites the stored records, so call it before the sandboxes are loaded from them. A sandbox
// whose processes hold a withdrawn secret, or may use a debugger, is marked to be stopped.
void ApplyWithdrawnGrants(const Config& config, Tenants& tenants, Store& store);

}  // namespace splox

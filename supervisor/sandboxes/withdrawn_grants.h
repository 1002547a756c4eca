// Takes from a tenant's existing sandboxes what the operator has withdrawn from that tenant in the
// config, and gives it back once it is granted again. An admin may give such a sandbox more than
// its tenant was ever granted, and that stays. A sandbox is stopped if its processes hold a
// withdrawn secret, or may use a debugger that is no longer granted.
#pragma once

#include "supervisor/sandboxes/sandboxes.h"
#include "supervisor/store/store.h"
#include "supervisor/tenants/grants.h"

namespace splox {

// Rewrites the stored records, so call it before the sandboxes are loaded from them.
void ApplyGrantsToStored(const Config& config, Tenants& tenants, Store& store);

// For a reload. The specs change at once, and the result resolves when the jails have followed.
kj::Promise<void> ApplyGrantsToLive(const Config& config, Tenants& tenants, Store& store,
                                    Sandboxes& sandboxes);

}  // namespace splox

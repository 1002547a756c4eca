// Removes the values of secrets from a run's message before the fleet's worker stores it in NATS.
// The worker cannot do that itself, since it is given no secrets.
#pragma once

#include "rpc/node.capnp.h"
#include "supervisor/tenants/secrets.h"

namespace splox {

// Returns an object that passes every call on to `fleet`. `secrets` must outlast it.
rpc::Fleet::Client RedactSubmissions(rpc::Fleet::Client fleet, const Secrets& secrets);

}  // namespace splox

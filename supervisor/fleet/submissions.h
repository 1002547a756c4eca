// Prepares a run that an admin submits to the fleet, before the fleet's worker stores it in NATS.
// It removes the values of secrets from the message, and records a local harness as submitted. The
// worker can do neither, since it is given no secrets and runs as another user.
#pragma once

#include "rpc/node.capnp.h"
#include "supervisor/tenants/secrets.h"

namespace splox {

// Returns an object that passes every call on to `fleet`. `secrets` must outlast it.
rpc::Fleet::Client PrepareSubmissions(rpc::Fleet::Client fleet, const Secrets& secrets);

}  // namespace splox

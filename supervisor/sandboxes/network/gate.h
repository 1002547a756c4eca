// Answers the proxy, which asks whether a sandbox may make a connection.
#pragma once

#include <memory>

#include "rpc/gateway.capnp.h"
#include "supervisor/sandboxes/sandbox.h"

namespace splox::network {

// Returns the object that allows or refuses each connection that `sandbox` asks the proxy for.
rpc::Gate::Client ServeGate(Egress& egress, Sandbox& sandbox);

}  // namespace splox::network

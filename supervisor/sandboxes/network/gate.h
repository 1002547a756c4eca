// Answers the proxy, which asks whether a sandbox may make a connection.
#pragma once

#include <memory>

#include "rpc/gateway.capnp.h"
#include "supervisor/sandboxes/sandbox.h"

namespace splox::network {

// Decides on each connection that the proxy is asked for by that sandbox.
rpc::Gate::Client ServeGate(Egress& egress, Sandbox& sandbox);

}  // namespace splox::network

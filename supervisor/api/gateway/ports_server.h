// Tells the gateway what the token in a shared port's or a download's URL stands for.
#pragma once

#include "rpc/gateway.capnp.h"
#include "supervisor/api/node.h"

namespace splox {

// Leads the gateway from the token of a shared port to its sandbox.
rpc::Ports::Client ServePorts(Node& node);

}  // namespace splox

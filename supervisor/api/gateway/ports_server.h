// Tells the gateway what the token in a shared port's or a download's URL stands for.
#pragma once

#include "rpc/gateway.capnp.h"
#include "supervisor/api/node.h"

namespace splox {

// Makes the object that finds the sandbox or the artifact for such a token.
rpc::Ports::Client ServePorts(Node& node);

}  // namespace splox

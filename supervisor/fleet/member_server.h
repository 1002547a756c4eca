#pragma once

#include "rpc/gateway.capnp.h"
#include "supervisor/api/node.h"

namespace splox {

rpc::Member::Client ServeMember(Node& node, ClientPtr client);

}  // namespace splox

// The RPC object that every client starts with.
#pragma once

#include "supervisor/api/node.h"

namespace splox {

rpc::Node::Client ServeNode(Node& node, ClientPtr client, kj::Promise<void> client_left);

}  // namespace splox

#pragma once

#include "rpc/engine.capnp.h"
#include "supervisor/api/node.h"

namespace splox {

// Writes the operator's [mcp.ID] with its secrets filled in, or with a new sandbox for its command.
kj::Promise<void> WriteMcpServer(Node& node, Grants& grants, const std::string& id,
                                 rpc::McpServer::Builder wire);

}  // namespace splox

// Serves a sandbox's tools to an MCP client over standard input and output.
#pragma once

#include "rpc/node.capnp.h"

namespace splox::gateway::mcp {

// Implements MCP's stdio transport. The returned sink takes one message on each line, and `output`
// gets the replies. The sink's `end` returns once every request is answered.
rpc::ByteSink::Client ServeLines(rpc::Sandbox::Client sandbox, rpc::ByteSink::Client output);

}  // namespace splox::gateway::mcp

// Serves a sandbox's tools to an MCP client over standard input and output.
#pragma once

#include "rpc/node.capnp.h"

namespace splox::gateway::mcp {

// MCP's stdio transport: the result takes a message a line, and `output` gets the replies. Its
// `end` returns once every request is answered.
rpc::ByteSink::Client ServeLines(rpc::Sandbox::Client sandbox, rpc::ByteSink::Client output);

}  // namespace splox::gateway::mcp

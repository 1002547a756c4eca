// Connects to the MCP servers that an agent lists among its tool sources.
#pragma once

#include <string>
#include <vector>

#include "loop/http/client.h"
#include "loop/toolbox.h"
#include "rpc/engine.capnp.h"

namespace splox::loop::mcp {

// Returns the sources that are not MCP servers. The supervisor lists the tools of those.
std::vector<std::string> OtherSources(std::vector<std::string> sources);

// Connects to each server, and adds its tools to the toolbox and the run. The connections last
// until the run releases its tools. With `node_times_calls`, a server's own time-out is ignored.
asio::awaitable<void> AddServers(HttpClient& http, const std::vector<std::string>& sources,
                                 bool node_times_calls, rpc::Run::Client run,
                                 rpc::Journal::Client journal, Toolbox& toolbox);

// Connects to a server only to list its tools. Gives JSON, as Engine.mcpTools does.
asio::awaitable<std::string> DescribeTools(asio::io_context& io, HttpClient& http, std::string id,
                                           rpc::McpServer::Reader settings);

}  // namespace splox::loop::mcp

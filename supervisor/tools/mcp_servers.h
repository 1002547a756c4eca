// Tells splox-loop, which has the MCP client, how to reach one of the operator's MCP servers.
#pragma once

#include <functional>
#include <string>

#include "rpc/engine.capnp.h"
#include "supervisor/sandboxes/sandboxes.h"

namespace splox {

class McpServers {
 public:
  // Makes the object through which the loop uses a sandbox.
  using Serve = std::function<rpc::Sandbox::Client(SandboxPtr)>;

  McpServers(Sandboxes& sandboxes, Serve serve) : sandboxes_(sandboxes), serve_(std::move(serve)) {}

  // Writes the operator's [mcp.ID] with its secrets filled in, or with a new sandbox for its
  // command.
  kj::Promise<void> Write(Grants& grants, const std::string& id, rpc::McpServer::Builder wire);

 private:
  kj::Promise<void> WriteStdio(const McpConfig& config, rpc::McpServer::Stdio::Builder wire);

  Sandboxes& sandboxes_;
  const Serve serve_;
};

// Resolves once a reload has changed or withdrawn [mcp.ID], or the value of one of its secrets.
Task<void> AwaitMcpChange(Tenants& tenants, Grants& grants, std::string id);

}  // namespace splox

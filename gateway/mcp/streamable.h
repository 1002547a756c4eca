// Serves a sandbox's tools to MCP clients over HTTP, and keeps their sessions.
#pragma once

#include "gateway/keys.h"
#include "gateway/mcp/session.h"

namespace splox::gateway::mcp {

// MCP's Streamable HTTP transport, at /mcp/SANDBOX.
class Streamable {
 public:
  asio::awaitable<void> Answer(Exchange& exchange, Keys& keys);

 private:
  struct Known {
    std::shared_ptr<Session> session;
    const Key* key;
    std::string sandbox;
    int64_t used_at;
  };

  asio::awaitable<void> Post(Exchange& exchange, Key& key, std::string name);
  std::string Remember(Known known);
  Known& Find(const Exchange& exchange, const Key& key, const std::string& name);

  std::map<std::string, Known> sessions_;
};

}  // namespace splox::gateway::mcp

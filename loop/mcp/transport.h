// Carries JSON-RPC messages to one MCP server, and its replies back.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "loop/http/client.h"
#include "loop/json.h"
#include "rpc/engine.capnp.h"

namespace splox::loop::mcp {

inline constexpr size_t kMaxMessageBytes = 16 << 20;
inline constexpr char kTooLarge[] = "sent a reply larger than 16 MiB.";

// The message continues a sentence that starts with "the server".
struct Failure : std::runtime_error {
  enum class Kind {
    kFailed,
    kTimeout,
    kLost,     // The process or the connection ended.
    kExpired,  // The session is gone, so the server did not act on the request.
  };

  Failure(Kind kind, const std::string& text) : runtime_error(text), kind(kind) {}

  Kind kind;
};

// Each is "Name: value". Only HTTP sends them.
using Headers = std::vector<std::string>;

// Destroying a transport sends what was posted, and then ends the session or the process.
class Transport {
 public:
  virtual ~Transport() = default;

  // Returns the reply to a request. For a notification it returns null once that is on its way.
  // Throws Failure.
  virtual asio::awaitable<Json> Send(const Json& message, Headers headers,
                                     rpc::Deadline deadline) = 0;

  // Sends without waiting, and reports no failure.
  virtual void Post(const Json& message, Headers headers) = 0;
};

std::unique_ptr<Transport> OpenHttp(asio::io_context& io, HttpClient& http,
                                    rpc::McpServer::Http::Reader server);
std::unique_ptr<Transport> OpenStdio(asio::io_context& io, rpc::McpServer::Stdio::Reader server);

inline bool IsRequest(const Json& message) {
  return message.contains("method") && message.contains("id");
}

inline bool IsReply(const Json& message) {
  return message.contains("result") || message.contains("error");
}

// The node declares no capabilities, so a ping is all that a server may ask of it.
inline Json ReplyTo(const Json& request) {
  Json reply = {{"jsonrpc", "2.0"}, {"id", Member(request, "id")}};
  if (TextMember(request, "method") == "ping") {
    reply["result"] = Json::object();
  } else {
    reply["error"] = {{"code", -32601}, {"message", "Method not found"}};
  }
  return reply;
}

}  // namespace splox::loop::mcp

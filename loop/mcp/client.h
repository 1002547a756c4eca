// One run's client for one MCP server. It speaks both families of the protocol: the one that begins
// with a handshake, and the stateless one.
#pragma once

#include <functional>

#include "loop/mcp/transport.h"

namespace splox::loop::mcp {

// The methods throw Failure. Cancelling a method also cancels its request at the server.
class Client {
 public:
  using Open = std::function<std::unique_ptr<Transport>()>;

  Client(Open open, bool is_http, double timeout_seconds);

  asio::awaitable<void> Connect();

  // Turns off the time-out of calls, for a caller that has its own timer and cancels them.
  void LeaveCallsUntimed();

  // No two of the returned tools have the same name.
  asio::awaitable<std::vector<Json>> ListTools();

  asio::awaitable<Json> Call(const Json& tool, Json arguments);

 private:
  asio::awaitable<Json> Probe(double seconds);
  bool ChoosesStateless(const Json& probed);
  asio::awaitable<Json> Initialize();
  asio::awaitable<void> Confirm(Json initialized);
  asio::awaitable<Json> Ask(std::string method, Json params, Headers headers);
  asio::awaitable<Json> Exchange(std::string method, Json params, Headers headers, double seconds);
  Headers VersionHeader() const;
  bool stateless() const;

  Open open_;
  bool is_http_;
  double call_timeout_;
  double start_timeout_;
  std::unique_ptr<Transport> transport_;
  std::string version_;  // Empty during a handshake.
  bool expired_ = false;
  int64_t last_id_ = 0;
};

}  // namespace splox::loop::mcp

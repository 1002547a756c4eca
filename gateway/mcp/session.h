// Answers MCP requests for one sandbox, over any transport. It speaks both families of the
// protocol: the one that begins with a handshake, and the stateless one.
#pragma once

#include <kj/async.h>

#include <map>

#include "gateway/http/exchange.h"

namespace splox::gateway::mcp {

inline constexpr char kStatelessVersion[] = "2026-07-28";
inline constexpr const char* kHandshakeVersions[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                                     "2024-11-05"};

enum ErrorCode {
  kParseError = -32700,
  kInvalidRequest = -32600,
  kNoSuchMethod = -32601,
  kInvalidParams = -32602,
  kInternalError = -32603,
  kHeaderMismatch = -32020,
  kUnsupportedVersion = -32022,
};

Json ErrorReply(const Json& id, ErrorCode code, const std::string& message);

// The version that a request of the stateless family names. Empty for any other message.
const std::string& VersionOf(const Json& message);

class Session : public std::enable_shared_from_this<Session> {
 public:
  explicit Session(rpc::Sandbox::Client sandbox) : sandbox_(kj::mv(sandbox)) {}
  ~Session() noexcept = default;

  // Resolves to the reply, which is null for a notification and for a cancelled request. The
  // promise never fails, and dropping it cancels the request.
  kj::Promise<Json> Handle(const Json& message);

  void CancelAll();

 private:
  kj::Promise<Json> HandleBatch(const Json& messages);
  kj::Promise<Json> Dispatch(const std::string& method, const Json& params, bool is_stateless);
  kj::Promise<Json> ListTools(const Json& params);
  kj::Promise<Json> CallTool(const Json& params);
  rpc::Run::Client Run();

  rpc::Sandbox::Client sandbox_;
  std::multimap<std::string, kj::Own<kj::PromiseFulfiller<Json>>> in_progress_;  // By their ids.
};

}  // namespace splox::gateway::mcp

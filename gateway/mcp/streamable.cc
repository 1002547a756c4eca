#include "gateway/mcp/streamable.h"

#include <algorithm>

#include "base/clock.h"
#include "base/random.h"

namespace splox::gateway::mcp {
namespace {

constexpr ptrdiff_t kMostSessionsOfAKey = 1024;

// A page of another site must not reach a server on this machine. No other page has a key.
void RefuseForeignOrigin(const std::string& origin) {
  const std::string rest = origin.substr(std::min(origin.find("//"), origin.size())) + ":";
  for (const char* own : {"//localhost:", "//127.0.0.1:", "//[::1]:"}) {
    if (origin.empty() || rest.starts_with(own)) return;
  }
  throw HttpError(403, "MCP takes no requests from pages of other sites.");
}

std::string Unwrapped(const std::string& value) {
  constexpr std::string_view kStart = "=?base64?", kEnd = "?=";
  if (!value.starts_with(kStart) || !value.ends_with(kEnd)) return value;
  return FromBase64(value.substr(kStart.size(), value.size() - kStart.size() - kEnd.size()));
}

// In the stateless family, the headers repeat parts of the message for proxies that route it.
std::string FindMismatch(const Exchange& exchange, const Json& message) {
  const std::string& method = TextMember(message, "method");
  if (exchange.Header("MCP-Protocol-Version") != VersionOf(message)) return "MCP-Protocol-Version";
  if (exchange.Header("Mcp-Method") != method) return "Mcp-Method";
  const std::string& name = TextMember(Member(message, "params"), "name");
  return method == "tools/call" && Unwrapped(exchange.Header("Mcp-Name")) != name ? "Mcp-Name" : "";
}

int StatusOfReply(const Json& reply, bool is_stateless) {
  const Json& given = Member(Member(reply, "error"), "code");
  const int code = given.is_null() ? 0 : given.get<int>();
  if (code == kUnsupportedVersion || code == kInvalidRequest) return 400;
  return reply.is_null() ? 202 : is_stateless && code == kNoSuchMethod ? 404 : 200;
}

// A call may take long, so its reply is an event stream, which can be kept alive.
asio::awaitable<void> SendAsEvent(Exchange& exchange, kj::Promise<Json> reply,
                                  bool ends_with_client) {
  const auto feed = std::make_shared<Feed>();
  auto sent =
      reply
          .then([feed](const Json& message) {
            if (!message.is_null())
              static_cast<void>(feed->Push("event: message\ndata: " + DumpJson(message) + "\n\n"));
            feed->Close();
          })
          .fork();
  if (!ends_with_client) {
    sent.addBranch().attach(exchange.connection().TakeHeldBytes()).detach([](kj::Exception&&) {});
  }
  exchange.Begin("text/event-stream");
  co_await exchange.Relay(*feed, ": waiting\n\n");
}

}  // namespace

asio::awaitable<void> Streamable::Answer(Exchange& exchange, Keys& keys) {
  RefuseForeignOrigin(exchange.Header("Origin"));
  Key* const found = co_await keys.Of(exchange);
  Key& key = *found;
  if (exchange.Matches("POST /mcp/*")) co_return co_await Post(exchange, key, exchange.parts[0]);
  if (exchange.Matches("DELETE /mcp/*")) {
    Find(exchange, key, exchange.parts[0]).session->CancelAll();
    sessions_.erase(exchange.Header("Mcp-Session-Id"));
    co_return co_await exchange.Reply(204, Json());
  }
  if (!exchange.Matches(exchange.head().method + " /mcp/*") && !exchange.Matches("GET /mcp/*")) {
    throw HttpError(404, "name a sandbox, as in /mcp/NAME.");
  }
  exchange.AddHeader("Allow", "POST, DELETE");
  throw HttpError(405, "this server sends nothing unasked.");
}

asio::awaitable<void> Streamable::Post(Exchange& exchange, Key& key, std::string name) {
  const std::string body = co_await exchange.ReadBody();
  exchange.HoldParsed(body);
  const Json message = exact::ParseJsonOrNull(body);
  if (message.is_null())
    co_return co_await exchange.Reply(400, ErrorReply(Json(), kParseError, "This is no JSON."));
  const std::string &method = TextMember(message, "method"),
                    &version = exchange.Header("MCP-Protocol-Version");
  const bool is_stateless = !VersionOf(message).empty() || version == kStatelessVersion;
  const std::string mismatch =
      is_stateless && message.contains("id") ? FindMismatch(exchange, message) : "";
  if (!mismatch.empty()) {
    const Json refusal = ErrorReply(Member(message, "id"), kHeaderMismatch,
                                    "The header " + mismatch + " differs from the message.");
    co_return co_await exchange.Reply(400, refusal);
  }
  if (!is_stateless && !version.empty() && std::ranges::count(kHandshakeVersions, version) == 0) {
    throw HttpError(400, "this server does not speak that version of MCP.");
  }

  std::shared_ptr<Session> session;
  if (is_stateless || method == "initialize") {
    auto sandbox = key.GetSandbox(name);
    if (method != "tools/call") co_await exchange.Await(sandbox.inspectRequest().send());
    session = std::make_shared<Session>(sandbox);
    if (!is_stateless)
      exchange.AddHeader("Mcp-Session-Id", Remember({session, &key, name, NowMilliseconds()}));
  } else {
    session = Find(exchange, key, name).session;
  }
  const bool is_served = VersionOf(message).empty() || VersionOf(message) == kStatelessVersion;
  if (method == "tools/call" && message.contains("id") && is_served &&
      exchange.Header("Accept").find("text/event-stream") != std::string::npos) {
    co_return co_await SendAsEvent(exchange, session->Handle(message), is_stateless);
  }
  const Json reply = co_await exchange.Await(session->Handle(message));
  co_await exchange.Reply(StatusOfReply(reply, is_stateless), reply);
}

std::string Streamable::Remember(Known known) {
  const auto age = [&](const auto& entry) {
    return entry.second.key == known.key ? entry.second.used_at : INT64_MAX;
  };
  if (std::ranges::count(sessions_, known.key, [](auto& entry) { return entry.second.key; }) >=
      kMostSessionsOfAKey) {
    sessions_.erase(std::ranges::min_element(sessions_, {}, age));
  }
  return sessions_.emplace(RandomId(16), std::move(known)).first->first;
}

Streamable::Known& Streamable::Find(const Exchange& exchange, const Key& key,
                                    const std::string& name) {
  const std::string& id = exchange.Header("Mcp-Session-Id");
  if (id.empty()) throw HttpError(400, "send initialize first, and then its Mcp-Session-Id.");
  const auto found = sessions_.find(id);
  if (found == sessions_.end() || found->second.key != &key || found->second.sandbox != name) {
    throw HttpError(404, "the session has ended. Send initialize again.");
  }
  found->second.used_at = NowMilliseconds();
  return found->second;
}

}  // namespace splox::gateway::mcp

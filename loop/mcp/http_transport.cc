// MCP's Streamable HTTP transport. No error names the URL, which may hold a credential.

#include <algorithm>

#include "base/config_advice.h"
#include "loop/http/sse.h"
#include "loop/mcp/transport.h"

namespace splox::loop::mcp {
namespace {

using enum Failure::Kind;

constexpr auto kPostTime = std::chrono::seconds(5);
constexpr size_t kMaxQuotedBytes = 500;
constexpr size_t kShortestCredential = 8;
constexpr char kNoReply[] = "ended its response without a reply.";

asio::awaitable<std::string> ReadSome(HttpResponse& response, rpc::Deadline deadline) {
  std::optional<std::string> bytes;
  try {
    bytes = co_await response.Read(deadline);
  } catch (const HttpError& error) {
    throw Failure(kLost, std::string("cannot be reached, or hung up: ") + error.what() + ".");
  }
  if (!bytes) throw Failure(kTimeout, "did not answer in time.");
  co_return std::move(*bytes);
}

asio::awaitable<std::string> ReadRest(HttpResponse& response, std::string body,
                                      rpc::Deadline deadline) {
  while (true) {
    const std::string more = co_await ReadSome(response, deadline);
    if (more.empty()) co_return body;
    body += more;
    if (body.size() > kMaxMessageBytes) throw Failure(kFailed, kTooLarge);
  }
}

asio::awaitable<void> Deliver(HttpClient& http, HttpRequest request) {
  const auto response = http.Send(std::move(request));
  const rpc::Deadline deadline = std::chrono::steady_clock::now() + kPostTime;
  co_await response->Read(deadline);
}

class HttpTransport final : public Transport {
 public:
  HttpTransport(asio::io_context& io, HttpClient& http, rpc::McpServer::Http::Reader server)
      : io_(io), http_(http), url_(server.getUrl()) {
    for (const auto header : server.getHeaders()) {
      const std::string value(header.getValue().begin(), header.getValue().end());
      headers_.push_back(std::string(header.getName()) + ": " + value);
      credentials_.push_back(value.substr(value.rfind(' ') + 1));
    }
  }

  ~HttpTransport() noexcept override {
    if (!session_.empty()) {
      HttpRequest farewell = Request("", session_headers_);
      farewell.method = "DELETE";
      Enqueue(std::move(farewell));
    }
    posted_.detach([](kj::Exception&&) {});
  }

  asio::awaitable<Json> Send(const Json& message, Headers headers,
                             rpc::Deadline deadline) override {
    const std::string& method = TextMember(message, "method");
    if (method == "initialize") session_.clear();
    session_headers_ = headers;
    HttpRequest request = Request(DumpJson(message), std::move(headers));
    request.at_most_once = method == "tools/call";
    auto response = http_.Send(std::move(request));
    std::string first = co_await ReadSome(*response, deadline);
    const int status = response->Status();
    if (method == "initialize") session_ = response->Header("Mcp-Session-Id");

    if (status / 100 == 2 && !IsRequest(message)) co_return Json();
    if (status / 100 == 2 && response->Header("Content-Type").starts_with("text/event-stream")) {
      Json reply = co_await ReadStream(*response, std::move(first), message, deadline);
      http_.Recycle(std::move(response));
      co_return WithoutCredentials(std::move(reply));
    }
    const std::string body = co_await ReadRest(*response, std::move(first), deadline);
    co_return ReadBody(status, body);
  }

  void Post(const Json& message, Headers headers) override {
    Enqueue(Request(DumpJson(message), std::move(headers)));
  }

 private:
  HttpRequest Request(std::string body, Headers headers) const {
    headers.insert(headers.end(), headers_.begin(), headers_.end());
    if (!session_.empty()) headers.push_back("Mcp-Session-Id: " + session_);
    return {.url = url_, .headers = std::move(headers), .body = std::move(body)};
  }

  // Sends one request at a time, so that a cancellation arrives before its session is ended.
  void Enqueue(HttpRequest request) {
    auto deliver = [&io = io_, &http = http_, request = std::move(request)]() mutable {
      return rpc::Spawn(io, Deliver(http, std::move(request)));
    };
    posted_ = posted_.then(kj::mv(deliver)).eagerlyEvaluate([](kj::Exception&&) {});
  }

  asio::awaitable<Json> ReadStream(HttpResponse& response, std::string bytes, const Json& request,
                                   rpc::Deadline deadline) {
    SseParser parser;
    for (size_t total = 0;;) {
      total += bytes.size();
      if (total > kMaxMessageBytes) throw Failure(kFailed, kTooLarge);
      for (const SseEvent& event : bytes.empty() ? parser.Finish() : parser.Feed(bytes)) {
        Json message = ParseJsonOrNull(event.data);
        if (IsReply(message) && Member(message, "id") == Member(request, "id")) co_return message;
        if (IsRequest(message)) Post(ReplyTo(message), session_headers_);
      }
      if (bytes.empty()) throw Failure(kLost, kNoReply);
      bytes = co_await ReadSome(response, deadline);
    }
  }

  Json ReadBody(int status, const std::string& body) const {
    const std::string name = "HTTP " + std::to_string(status);
    if (status == 401 || status == 403) {
      throw Failure(kFailed, "refused the node (" + name + "). Check its headers in the config." +
                                 kReloadAdvice);
    }
    if (status / 100 == 3) {
      throw Failure(kFailed,
                    "redirects (" + name + "). Put its final url in the config." + kReloadAdvice);
    }
    // The protocol says 404, but servers made from the SDK's examples say 400.
    if (!session_.empty() &&
        (status == 404 || (status == 400 && body.find("session ID") != std::string::npos))) {
      throw Failure(kExpired, "does not keep its sessions (" + name + ").");
    }
    Json reply = ParseJsonOrNull(body);
    if (Member(reply, "error").is_object() || (status / 100 == 2 && reply.contains("result"))) {
      return WithoutCredentials(std::move(reply));
    }
    // The body is quoted whole or not at all. A cut could split a secret, which the redaction would
    // then miss.
    const std::string quoted = body.empty() || body.size() > kMaxQuotedBytes ? "" : ": " + body;
    return WithoutCredentials({{"error", {{"message", name + " with no MCP reply" + quoted}}}});
  }

  // Redacts an error reply, because servers quote a bad header in their errors.
  Json WithoutCredentials(Json reply) const {
    if (!Member(reply, "error").is_object()) return reply;
    std::string text = TextMember(reply["error"], "message");
    constexpr std::string_view kStandIn = "[header]";
    for (const std::string& credential : credentials_) {
      if (credential.size() < kShortestCredential) continue;
      for (size_t at = 0; (at = text.find(credential, at)) != std::string::npos;
           at += kStandIn.size()) {
        text.replace(at, credential.size(), kStandIn);
      }
    }
    reply["error"]["message"] = text;
    return reply;
  }

  asio::io_context& io_;
  HttpClient& http_;
  std::string url_;
  Headers headers_ = {"Content-Type: application/json",
                      "Accept: application/json, text/event-stream"};
  std::vector<std::string> credentials_;
  std::string session_;
  Headers session_headers_;  // Every message of a session has the same headers.
  kj::Promise<void> posted_ = kj::READY_NOW;
};

}  // namespace

std::unique_ptr<Transport> OpenHttp(asio::io_context& io, HttpClient& http,
                                    rpc::McpServer::Http::Reader server) {
  return std::make_unique<HttpTransport>(io, http, server);
}

}  // namespace splox::loop::mcp

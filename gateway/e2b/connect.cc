#include "gateway/e2b/connect.h"

namespace splox::gateway::e2b {
namespace {

constexpr char kStreamType[] = "application/connect+json";
constexpr size_t kFrameHeadBytes = 5;

constexpr std::pair<int, const char*> kConnectCodes[] = {
    {400, "invalid_argument"}, {403, "permission_denied"},  {404, "not_found"},
    {409, "already_exists"},   {413, "resource_exhausted"}, {429, "resource_exhausted"},
    {501, "unimplemented"},    {502, "unavailable"},        {503, "unavailable"},
    {504, "deadline_exceeded"}};

std::string FrameHead(char flags, size_t size) {
  std::string head(1, flags);
  for (int shift = 24; shift >= 0; shift -= 8) head += static_cast<char>(size >> shift);
  return head;
}

std::string Framed(char flags, const Json& message) {
  const std::string text = DumpJson(message);
  return FrameHead(flags, text.size()) + text;
}

std::string Unframed(const std::string& body) {
  if (!body.starts_with(FrameHead(0, body.size() - kFrameHeadBytes)))
    throw HttpError(400, "the request must be one whole frame, without compression.");
  return body.substr(kFrameHeadBytes);
}

Json ErrorOf(const HttpError& error) {
  const auto* found =
      std::ranges::find(kConnectCodes, error.status, &std::pair<int, const char*>::first);
  return {{"code", found == std::end(kConnectCodes) ? "internal" : found->second},
          {"message", error.what()}};
}

// The name in Basic credentials.
std::string UserOf(const Exchange& exchange) {
  const std::string& given = exchange.Header("Authorization");
  const std::string pair =
      given.starts_with("Basic ") ? FromBase64(given.substr(given.find(' ') + 1)) : "";
  return pair.substr(0, pair.find(':'));
}

}  // namespace

std::string Frame(const Json& message) { return Framed(0, message); }

std::string LastFrame(const std::optional<HttpError>& error) {
  return Framed(2, error ? Json{{"error", ErrorOf(*error)}} : Json::object());
}

asio::awaitable<void> AnswerConnect(Exchange& exchange, SandboxPtr box,
                                    asio::awaitable<Json> (*answer)(ConnectCall&)) {
  const bool is_stream = exchange.Header("Content-Type").starts_with(kStreamType);
  const std::string& path = exchange.path();
  ConnectCall call{exchange,
                   std::move(box),
                   path.substr(path.rfind('/') + 1),
                   {},
                   UserOf(exchange),
                   strtod(exchange.Header("Connect-Timeout-Ms").c_str(), nullptr) / 1000};
  const bool is_streamed =
      call.method == "Start" || call.method == "Connect" || call.method == "WatchDir";
  if (exchange.head().method != "POST" || is_stream != is_streamed ||
      exchange.Header("Content-Type").find("json") == std::string::npos) {
    throw HttpError(415, "this node takes the Connect protocol with JSON, by POST.");
  }
  if (!(call.timeout_seconds > 0 && call.timeout_seconds < 1e9)) call.timeout_seconds = 0;
  std::optional<HttpError> error;
  Json reply;
  try {
    std::string body = co_await exchange.ReadBody();
    if (is_stream) body = Unframed(body);
    exchange.HoldParsed(body);
    call.request = body.empty() ? Json::object() : exact::ParseJson(body);
    if (is_stream) exchange.Begin(kStreamType);
    reply = co_await answer(call);
  } catch (const kj::Exception&) {
    error = call.box->CurrentError();
  } catch (...) {
    error = CurrentHttpError();
  }
  if (!error && is_stream) co_return;
  if (!error) co_return co_await exchange.Reply(200, reply);
  if (!is_stream) co_return co_await exchange.Reply(error->status, ErrorOf(*error));
  exchange.Begin(kStreamType);
  co_await exchange.Send(LastFrame(error), true);
}

}  // namespace splox::gateway::e2b

#include "gateway/http/exchange.h"

#include <boost/asio/this_coro.hpp>
#include <boost/beast/http/status.hpp>

#include "rpc/wire.h"

namespace splox::gateway {
namespace {

constexpr std::chrono::seconds kHeartbeat(15);
constexpr size_t kLongestRoutedPath = 4096;
constexpr uint64_t kBytesOfAParsedValue = 64;
constexpr uint64_t kBacklogOfAStream = 1 << 20;  // About what the node sends ahead of its sink.

// The count is at least the number of values and keys in the text, without the outermost value.
uint64_t CountJsonSeparators(std::string_view json) {
  uint64_t count = 0;
  bool in_string = false, is_escaped = false;
  for (const char c : json) {
    if (std::exchange(is_escaped, false)) continue;
    if (c == '"') in_string = !in_string;
    is_escaped = c == '\\';
    if (!in_string && (c == ',' || c == ':' || c == '[' || c == '{')) ++count;
  }
  return count;
}

[[noreturn]] void RefuseType(const char* key, const char* wanted) {
  throw HttpError(400, std::string("\"") + key + "\" must be " + wanted + ".");
}

}  // namespace

HttpError CurrentHttpError() {
  try {
    throw;
  } catch (const HttpError& error) {
    return error;
  } catch (const kj::Exception& failure) {
    const std::string text = ReasonOf(failure);
    const bool is_missing = text.starts_with("there is no ") || text.ends_with("has been removed");
    const bool may_pass = failure.getType() != kj::Exception::Type::FAILED;
    return {may_pass ? 503 : is_missing ? 404 : 400, text};
  } catch (const std::exception& error) {
    return {400, error.what()};
  }
}

Exchange::Exchange(Stream& stream, MessageReader& reader, Head head, const HttpLimits& limits,
                   HttpConnection& connection)
    : stream_(stream),
      reader_(reader),
      head_(std::move(head)),
      limits_(limits),
      connection_(connection),
      path_(head_.target.substr(0, head_.target.find('?'))),
      awaits_continue_(!Header("Expect").empty()) {}

std::string Exchange::Query(const std::string& name) const {
  // Parsed for each use, since a parsed query can be many times the size of its text.
  return ReadQuery(head_.target.substr(std::min(path_.size() + 1, head_.target.size())))[name];
}

void Exchange::AssignTo(const std::string& owner) {
  if (connection_.TryAssignTo(owner)) return;
  throw HttpError(429,
                  "this client has as many requests in progress as the gateway allows it. Try "
                  "again when some have ended.");
}

void Exchange::Hold(uint64_t bytes) {
  if (connection_.TryHold(bytes)) return;
  throw HttpError(429,
                  "this client's requests need more of the gateway's memory than it allows them. "
                  "Send smaller ones, or fewer at a time.");
}

void Exchange::HoldParsed(std::string_view json) {
  Hold(json.size() + CountJsonSeparators(json) * kBytesOfAParsedValue);
}

bool Exchange::Matches(std::string_view route) {
  const std::string_view method = route.substr(0, route.find(' '));
  if (method != (head_.method == "HEAD" ? "GET" : head_.method) ||
      path_.size() > kLongestRoutedPath)
    return false;
  parts.clear();
  std::string_view rest = path_;
  for (const char wanted : route.substr(method.size() + 1)) {
    const size_t size =
        wanted == '*' ? std::min(rest.find('/'), rest.size()) : rest.starts_with(wanted);
    if (size == 0) return false;
    if (wanted == '*') parts.push_back(FromPercent(rest.substr(0, size)));
    rest.remove_prefix(size);
  }
  return rest.empty();
}

asio::awaitable<std::string> Exchange::ReadPiece() {
  if (std::exchange(awaits_continue_, false))
    co_await stream_.Write("HTTP/1.1 100 Continue\r\n\r\n");
  co_return co_await reader_.ReadPiece();
}

asio::awaitable<std::string> Exchange::ReadBody() {
  const auto require_room = [this](uint64_t bytes) {
    if (bytes <= limits_.body_bytes) return;
    throw HttpError(413, "the request is larger than " + std::to_string(limits_.body_bytes) +
                             " bytes, the gateway's body_limit.");
  };
  require_room(strtoull(Header("Content-Length").c_str(), nullptr, 10));
  std::string body;
  do {
    const std::string piece = co_await ReadPiece();
    require_room(body.size() + piece.size());
    Hold(piece.size());
    body += piece;
  } while (!reader_.IsDone());
  co_return body;
}

asio::awaitable<Json> Exchange::ReadObject() {
  const std::string body = co_await ReadBody();
  HoldParsed(body);
  Json object = body.empty() ? Json::object() : exact::ParseJson(body);
  if (!object.is_object()) throw HttpError(400, "the request must be a JSON object.");
  co_return object;
}

std::string Exchange::TakeHead() {
  if (std::exchange(has_begun_, true)) return "";
  response_.reason =
      boost::beast::http::obsolete_reason(boost::beast::http::int_to_status(response_.status));
  if (!head_.keep_alive || head_.version < 11 || !reader_.IsDone())
    AddHeader("Connection", "close");
  AddHeader("Cache-Control", "no-store");
  AddHeader("X-Content-Type-Options", "nosniff");
  if (response_.Get("Content-Security-Policy").empty()) {
    AddHeader("Content-Security-Policy", "sandbox; default-src 'none'");
  }
  return response_.Text();
}

asio::awaitable<void> Exchange::Write(std::string_view bytes, uint64_t backlog) {
  if (std::exchange(is_writing_, true)) throw std::runtime_error("the response was cut short");
  const uint64_t held = bytes.size() + backlog;
  stream_.WriteWithoutWaiting(bytes);
  if (!bytes.empty()) {
    Hold(held);
    KJ_DEFER(connection_.Release(held));
    co_await stream_.Write(bytes);
  }
  is_writing_ = false;
}

asio::awaitable<void> Exchange::Reply(int status, std::string type, std::string body) {
  response_.status = status;
  response_.Remove("Transfer-Encoding");
  if (status != 204) AddHeader("Content-Length", std::to_string(body.size()));
  if (!body.empty()) AddHeader("Content-Type", type);
  if (head_.method == "HEAD") body.clear();
  const std::string text = TakeHead() + body;
  co_await Write(text, body.size());
  is_reusable_ = response_.Get("Connection").empty();
}

asio::awaitable<void> Exchange::Reply(int status, const Json& body) {
  return Reply(status, "application/json", body.is_null() ? "" : DumpJson(body));
}

void Exchange::Begin(const std::string& type) {
  response_.status = 200;
  AddHeader("Content-Type", type);
  if (head_.version >= 11) AddHeader("Transfer-Encoding", "chunked");
}

asio::awaitable<void> Exchange::Send(std::string_view bytes, bool is_last) {
  std::string text = TakeHead();
  const bool has_body = head_.method != "HEAD", in_chunks = head_.version >= 11;
  if (has_body && !bytes.empty()) text += in_chunks ? AsChunk(bytes) : bytes;
  if (has_body && is_last && in_chunks) text += AsChunk("");
  co_await Write(text, bytes.size() + kBacklogOfAStream);
  is_reusable_ = is_last && response_.Get("Connection").empty();
}

asio::awaitable<void> Exchange::Relay(Feed& feed, std::string heartbeat) {
  KJ_DEFER(feed.Abandon());
  for (bool is_last = false; !is_last;) {
    const bool has_come = co_await AwaitUntil(feed.WhenReady(), In(kHeartbeat));
    const std::string bytes = has_come ? feed.Take() : heartbeat;
    is_last = feed.is_over();
    co_await Send(bytes, is_last);
  }
}

asio::awaitable<bool> Exchange::AwaitUntil(kj::Promise<void> promise, rpc::Deadline deadline) {
  rpc::Wakeup wakeup(co_await asio::this_coro::executor);
  bool has_left = false;
  kj::Maybe<kj::Exception> failure;
  const auto watching = promise.exclusiveJoin(stream_.WhenHungUp().then([&] { has_left = true; }))
                            .catch_([&](kj::Exception&& error) { failure = kj::mv(error); })
                            .then([&] { wakeup.Notify(); })
                            .eagerlyEvaluate(nullptr);
  const bool in_time = co_await wakeup.Wait(deadline);
  if (has_left) throw HttpError(499, "the client has left");
  KJ_IF_MAYBE (error, failure) kj::throwFatalException(kj::mv(*error));
  co_return in_time;
}

void Exchange::NoteRelayed(int status, bool is_reusable) {
  has_begun_ = true;
  response_.status = status;
  is_reusable_ = is_reusable;
}

std::string OptionalText(const Json& object, const char* key) {
  const Json& value = Member(object, key);
  if (!value.is_null() && !value.is_string()) RefuseType(key, "text");
  return TextMember(object, key);
}

double OptionalNumber(const Json& object, const char* key, double absent) {
  constexpr double kLargest = 1e9;
  const Json& value = Member(object, key);
  if (value.is_null()) return absent;
  if (!value.is_number() || value < 0 || value > kLargest)
    RefuseType(key, "a number from 0 to a billion");
  return value;
}

std::map<std::string, std::string> OptionalTexts(const Json& object, const char* key) {
  const Json& value = Member(object, key);
  std::map<std::string, std::string> texts;
  if (!value.is_null() && !value.is_object()) RefuseType(key, "an object of texts");
  for (const auto& member : value.items()) {
    if (!member.value().is_string()) RefuseType(key, "an object of texts");
    texts[member.key()] = member.value();
  }
  return texts;
}

}  // namespace splox::gateway

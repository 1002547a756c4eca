// An *exchange* is one request to one of the gateway's HTTP servers, and its response.
#pragma once

#include <functional>
#include <span>

#include "base/exact_json.h"
#include "gateway/http/connections.h"
#include "gateway/http/encodings.h"
#include "gateway/http/feed.h"
#include "gateway/http/messages.h"

namespace splox::gateway {

using exact::DumpJson;
using exact::Json;
using exact::Member;
using exact::TextMember;

// A refusal, with the status that it is answered with.
struct HttpError : std::runtime_error {
  HttpError(int status, const std::string& message) : runtime_error(message), status(status) {}
  int status;
};

// Converts the exception that is being handled to an HttpError.
HttpError CurrentHttpError();

struct HttpLimits {
  std::chrono::milliseconds idle;
  uint64_t body_bytes;  // The limit on a body that is read into memory whole.
};

class Exchange {
 public:
  Exchange(Stream& stream, MessageReader& reader, Head head, const HttpLimits& limits,
           HttpConnection& connection);

  const Head& head() const { return head_; }
  const std::string& Header(std::string_view name) const { return head_.Get(name); }
  const std::string& path() const { return path_; }
  std::string Query(const std::string& name) const;

  // `route` is like "GET /runs/*". After a match, `parts` holds the text that matched each star.
  bool Matches(std::string_view route);
  std::vector<std::string> parts;

  // Call once the request has shown a credential. AssignTo, Hold and HoldParsed count against the
  // limits of connections.h until the request ends, and refuse it with 429 if it exceeds them.
  void AssignTo(const std::string& owner);
  void Hold(uint64_t bytes);
  void HoldParsed(std::string_view json);  // Call before parsing, which can multiply the size.

  asio::awaitable<std::string> ReadPiece();  // Empty at the end.
  asio::awaitable<std::string> ReadBody();
  asio::awaitable<Json> ReadObject();  // An empty body counts as an empty object.

  void AddHeader(const std::string& name, const std::string& value) { response_.Set(name, value); }
  asio::awaitable<void> Reply(int status, std::string type, std::string body);
  asio::awaitable<void> Reply(int status, const Json& body);

  // Begins a response that is sent in pieces. The head is sent with the first piece.
  void Begin(const std::string& type);
  asio::awaitable<void> Send(std::string_view bytes, bool is_last = false);

  // Sends everything from `feed`, and ends the response. While the feed is silent it sends
  // `heartbeat`.
  asio::awaitable<void> Relay(Feed& feed, std::string heartbeat);

  // These throw if the client leaves first. AwaitUntil returns false if the deadline passes first.
  template <typename Promise>
  auto Await(Promise promise) {
    using Result = decltype(promise.wait(std::declval<kj::WaitScope&>()));
    auto left =
        stream_.WhenHungUp().then([]() -> Result { throw HttpError(499, "the client has left"); });
    return rpc::Await(promise.exclusiveJoin(kj::mv(left)));
  }
  asio::awaitable<bool> AwaitUntil(kj::Promise<void> promise, rpc::Deadline deadline);

  HttpConnection& connection() { return connection_; }

  // For a proxy, which writes the response itself.
  Stream& stream() { return stream_; }
  MessageReader& reader() { return reader_; }
  void NoteRelayed(int status, bool is_reusable);

  // While a slow client makes the write wait, `bytes` and `backlog` count as held memory. `backlog`
  // is the number of bytes that are queued behind them.
  asio::awaitable<void> Write(std::string_view bytes, uint64_t backlog = 0);

  int status() const { return response_.status; }
  bool has_begun() const { return has_begun_; }
  bool is_reusable() const { return is_reusable_; }

 private:
  std::string TakeHead();

  Stream& stream_;
  MessageReader& reader_;
  const Head head_;
  const HttpLimits& limits_;
  HttpConnection& connection_;
  std::string path_;
  Head response_;
  bool awaits_continue_;
  bool has_begun_ = false;
  bool is_writing_ = false;  // Stays set after a write that failed half way.
  bool is_reusable_ = false;
};

// These read the member `key` of a request's object. They refuse a wrong type, and treat null as
// absent.
std::string OptionalText(const Json& object, const char* key);
double OptionalNumber(const Json& object, const char* key, double absent = 0);
std::map<std::string, std::string> OptionalTexts(const Json& object, const char* key);

}  // namespace splox::gateway

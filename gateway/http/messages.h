// Parses HTTP/1 messages into a head, which can be inspected, and a body, which is read or passed
// on.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gateway/http/stream.h"
#include "gateway/http/substitution.h"

namespace splox::gateway {

struct Head {
  const std::string& Get(std::string_view name) const;  // The first, or empty.
  void Remove(std::string_view name);
  void Set(const std::string& name, std::string value);
  std::string Text() const;

  std::string method;  // Empty in a response.
  std::string target;
  int status = 0;
  std::string reason;
  int version = 11;
  std::vector<std::pair<std::string, std::string>> fields;
  bool keep_alive = false;
};

// What the peer sent is not HTTP.
struct BadMessage : std::runtime_error {
  BadMessage(const std::string& what, bool is_too_long = false)
      : runtime_error(what), is_too_long(is_too_long) {}
  bool is_too_long;
};

// Encodes one chunk of a chunked body. An empty chunk ends the body.
std::string AsChunk(std::string_view bytes);

class MessageReader {
 public:
  enum class Kind { kRequest, kResponse, kResponseWithoutBody };

  explicit MessageReader(Stream& stream);
  ~MessageReader();

  // Returns nullopt if the stream ends before a message begins. A request's framing headers are
  // rewritten from what the parser understood, so that the next server cannot frame the request
  // differently.
  asio::awaitable<std::optional<Head>> ReadHead(Kind kind);

  // Passes on the body that follows the last head, with the values of `secrets` masked.
  asio::awaitable<void> CopyBody(Stream& to, const Substitution& secrets);

  // An alternative to CopyBody: returns the body's next piece, or an empty string at its end.
  asio::awaitable<std::string> ReadPiece();
  bool IsDone() const;

  // What has been read beyond the last message.
  std::string TakeUnread() { return std::exchange(unread_, {}); }

  // If set, this is called with the size of each piece that is read for a head.
  std::function<void(size_t)> on_head_bytes;

  class Parser;

 private:
  // Returns whether more bytes arrived.
  asio::awaitable<bool> Fill();
  asio::awaitable<void> Advance();

  Stream& stream_;
  std::string unread_;
  std::unique_ptr<Parser> parser_;
};

}  // namespace splox::gateway

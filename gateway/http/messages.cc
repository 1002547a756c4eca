#include "gateway/http/messages.h"

#include <boost/beast/http/basic_parser.hpp>

#include "gateway/http/pump.h"

namespace splox::gateway {

namespace beast = boost::beast;

// One interface for Beast's request parser and its response parser.
class MessageReader::Parser {
 public:
  virtual ~Parser() = default;

  // Returns the number of bytes consumed, which is zero if the parser needs more.
  virtual size_t Put(std::string_view bytes) = 0;
  virtual void PutEnd() = 0;
  virtual bool IsDone() const = 0;

  std::optional<Head> head;
  bool is_chunked = false;
  uint64_t length = kUntilTheEnd;
  std::string body;  // What the reader has yet to take.
};

namespace {

constexpr uint32_t kLongestHead = 128 << 10;
constexpr size_t kMostHeadFields = 512;  // A field takes far more memory than its shortest text.
constexpr size_t kHeadReadAtOnce = 4 << 10, kBodyReadAtOnce = 64 << 10;

bool IsNamed(const std::string& field, std::string_view name) {
  return beast::iequals(field, beast::string_view(name.data(), name.size()));
}

template <bool kIsRequest>
class BeastParser final : public MessageReader::Parser, beast::http::basic_parser<kIsRequest> {
 public:
  explicit BeastParser(bool without_body) {
    this->header_limit(kLongestHead);
    this->body_limit(UINT64_MAX);
    this->skip(without_body);
  }

  size_t Put(std::string_view bytes) override {
    // No chunked body is shorter, and Beast 1.81 aborts if it is given a part of this one twice.
    constexpr std::string_view kEmptyChunkedBody = "0\r\n\r\n";
    if (is_chunked && !has_chunk_ && bytes.size() < kEmptyChunkedBody.size()) return 0;
    Error error;
    const size_t taken = this->put(asio::const_buffer(bytes.data(), bytes.size()), error);
    if (error && error != beast::http::error::need_more) {
      throw BadMessage(error.message(), error == beast::http::error::header_limit);
    }
    if (!head && this->is_header_done()) Conclude();
    return taken;
  }

  void PutEnd() override {
    Error error;
    this->put_eof(error);
    if (error) throw std::runtime_error(error.message());
  }

  bool IsDone() const override { return this->is_done(); }

 private:
  using Error = beast::error_code;
  using Text = beast::string_view;

  void Conclude() {
    is_chunked = this->chunked();
    length = this->content_length().value_or(kUntilTheEnd);
    draft_.keep_alive = this->keep_alive();
    if (kIsRequest) Reframe();
    head = std::move(draft_);
  }

  void Reframe() {
    for (const auto& [name, value] : draft_.fields) {
      if (!IsNamed(name, "Transfer-Encoding")) continue;
      if (!IsNamed(value, "chunked") || draft_.version < 11) {
        throw BadMessage("a request's only Transfer-Encoding is chunked, in HTTP/1.1");
      }
    }
    if (length != kUntilTheEnd) draft_.Set("Content-Length", std::to_string(length));
    if (is_chunked) draft_.Set("Transfer-Encoding", "chunked");
  }

  void on_request_impl(beast::http::verb, Text method, Text target, int version, Error&) override {
    draft_.method = method;
    draft_.target = target;
    draft_.version = version;
  }
  void on_response_impl(int status, Text reason, int version, Error& error) override {
    if (status < 100) error = beast::http::error::bad_status;
    draft_.status = status;
    draft_.reason = reason;
    draft_.version = version;
  }
  void on_field_impl(beast::http::field, Text name, Text value, Error& error) override {
    if (head) return;  // Trailers are dropped.
    draft_.fields.emplace_back(name, value);
    if (draft_.fields.size() > kMostHeadFields) error = beast::http::error::header_limit;
  }
  size_t on_body_impl(Text bytes, Error&) override {
    body.append(bytes.data(), bytes.size());
    return bytes.size();
  }
  size_t on_chunk_body_impl(uint64_t, Text bytes, Error& error) override {
    return on_body_impl(bytes, error);
  }
  void on_header_impl(Error&) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, Error&) override {}
  void on_chunk_header_impl(uint64_t, Text, Error&) override { has_chunk_ = true; }
  void on_finish_impl(Error&) override {}

  Head draft_;
  bool has_chunk_ = false;
};

}  // namespace

std::string AsChunk(std::string_view bytes) {
  return std::string(kj::str(kj::hex(bytes.size()), "\r\n").cStr()).append(bytes).append("\r\n");
}

const std::string& Head::Get(std::string_view name) const {
  static const std::string kNone;
  const auto found = std::ranges::find_if(
      fields, [name](const auto& field) { return IsNamed(field.first, name); });
  return found == fields.end() ? kNone : found->second;
}

void Head::Remove(std::string_view name) {
  std::erase_if(fields, [name](const auto& field) { return IsNamed(field.first, name); });
}

void Head::Set(const std::string& name, std::string value) {
  Remove(name);
  fields.emplace(fields.begin(), name, std::move(value));
}

std::string Head::Text() const {
  const std::string protocol = version == 10 ? "HTTP/1.0" : "HTTP/1.1";
  std::string text = method.empty() ? protocol + " " + std::to_string(status) + " " + reason
                                    : method + " " + target + " " + protocol;
  for (const auto& [name, value] : fields) text.append("\r\n").append(name).append(": " + value);
  return text + "\r\n\r\n";
}

MessageReader::MessageReader(Stream& stream) : stream_(stream) {}
MessageReader::~MessageReader() = default;

asio::awaitable<bool> MessageReader::Fill() {
  if (unread_.size() > kLongestHead) throw BadMessage("a line is longer than 128 KiB", true);
  const size_t had = unread_.size();
  unread_.resize(had + (parser_->head ? kBodyReadAtOnce : kHeadReadAtOnce));
  const size_t count = co_await stream_.ReadSome(std::span(unread_).subspan(had));
  unread_.resize(had + count);
  if (on_head_bytes && !parser_->head) on_head_bytes(count);
  co_return count > 0;
}

asio::awaitable<void> MessageReader::Advance() {
  const size_t taken = unread_.empty() ? 0 : parser_->Put(unread_);
  unread_.erase(0, taken);
  if (taken > 0) co_return;
  const bool more = co_await Fill();
  if (!more) parser_->PutEnd();
}

asio::awaitable<std::optional<Head>> MessageReader::ReadHead(Kind kind) {
  if (kind == Kind::kRequest) {
    parser_ = std::make_unique<BeastParser<true>>(false);
  } else {
    parser_ = std::make_unique<BeastParser<false>>(kind == Kind::kResponseWithoutBody);
  }
  unread_.shrink_to_fit();  // An idle connection keeps no large buffer of its last message.
  if (unread_.empty()) co_await Fill();
  if (unread_.empty()) co_return std::nullopt;
  while (!parser_->head) co_await Advance();
  co_return std::exchange(*parser_->head, {});
}

bool MessageReader::IsDone() const { return parser_->IsDone(); }

asio::awaitable<std::string> MessageReader::ReadPiece() {
  while (parser_->body.empty() && !parser_->IsDone()) co_await Advance();
  co_return std::exchange(parser_->body, {});
}

asio::awaitable<void> MessageReader::CopyBody(Stream& to, const Substitution& secrets) {
  Parser& parser = *parser_;
  if (parser.IsDone()) co_return;
  if (!parser.is_chunked && secrets.empty()) {
    const std::string start = unread_.substr(0, parser.length);
    unread_.erase(0, start.size());
    co_await to.Write(start);
    const uint64_t rest = parser.length - (parser.length == kUntilTheEnd ? 0 : start.size());
    co_return co_await Pump(stream_, to, rest);
  }
  while (!parser.IsDone()) {
    co_await Advance();
    secrets.Mask(parser.body);
    const size_t held = parser.IsDone() ? 0 : secrets.UnsafeEnd(parser.body);
    std::string piece = parser.body.substr(0, parser.body.size() - held);
    parser.body.erase(0, piece.size());
    if (parser.is_chunked && !piece.empty()) piece = AsChunk(piece);
    if (parser.is_chunked && parser.IsDone()) piece += AsChunk("");
    co_await to.Write(piece);
  }
}

}  // namespace splox::gateway

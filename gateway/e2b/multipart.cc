#include "gateway/e2b/multipart.h"

#include <zlib.h>

#include <algorithm>

#include "base/ascii.h"

namespace splox::gateway::e2b {
namespace {

constexpr size_t kLongestPartHead = 16 << 10;
constexpr size_t kExpandedAtOnce = 64 << 10;
constexpr char kHeaderBlanks[] = " \t\r\n";

// Removes the start of `text` up to one of `stops`, and returns it.
std::string_view TakeUntil(std::string_view& text, const char* stops) {
  const std::string_view taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(taken.size());
  return taken;
}

void SkipAnyOf(std::string_view& text, const char* letters) {
  text.remove_prefix(std::min(text.find_first_not_of(letters), text.size()));
}

// httpx doubles a backslash and Go also puts one before a quote, while browsers escape neither.
std::string TakeParameterValue(std::string_view& header) {
  if (!header.starts_with('"')) return std::string(TakeUntil(header, "; \t\r"));
  const size_t last_quote = header.rfind('"');
  std::string value;
  size_t at = 1;
  for (; at < header.size() && header[at] != '"'; ++at) {
    const std::string_view pair = header.substr(at, 2);
    if (pair == "\\\\" || (pair == "\\\"" && at + 1 < last_quote)) ++at;
    value += header[at];
  }
  header.remove_prefix(at);
  for (const char* escape : {"%22", "%0A", "%0D"}) {  // All that a form escapes.
    for (at = 0; (at = value.find(escape, at)) != std::string::npos;)
      value.replace(at, 3, FromPercent(escape));
  }
  return value;
}

// Returns a parameter of a header such as `form-data; name="file"`, or nullopt if it is absent.
std::optional<std::string> Parameter(std::string_view header, std::string_view name) {
  for (TakeUntil(header, ";"); !header.empty(); TakeUntil(header, ";")) {
    header.remove_prefix(1);
    SkipAnyOf(header, kHeaderBlanks);
    const std::string key = Lowercase(TakeUntil(header, "=;"));
    if (!header.starts_with('=')) continue;
    header.remove_prefix(1);
    std::string value = TakeParameterValue(header);
    if (key == name) return value;
  }
  return std::nullopt;
}

// Returns the Content-Disposition header of a part's head, with the indented lines that continue
// it. Returns an empty string if there is none.
std::string_view DispositionIn(std::string_view head) {
  const size_t start = Lowercase(head).find("\r\ncontent-disposition:");
  if (start == std::string::npos) return {};
  size_t end = head.find("\r\n", start + 2);
  while (end < head.size() - 2 && (head[end + 2] == ' ' || head[end + 2] == '\t'))
    end = head.find("\r\n", end + 2);
  return head.substr(0, end).substr(start + 2);
}

}  // namespace

struct UploadedFiles::Gunzip {
  Gunzip() { inflateInit2(&state, 16 + MAX_WBITS); }
  ~Gunzip() { inflateEnd(&state); }

  z_stream state{};
  std::string input;
  bool is_whole = false;
};

UploadedFiles::UploadedFiles(Exchange& exchange) : exchange_(exchange) {
  const std::string &type = exchange.Header("Content-Type"),
                    &encoding = exchange.Header("Content-Encoding");
  if (encoding == "gzip") gunzip_ = std::make_unique<Gunzip>();
  if (!gunzip_ && !encoding.empty()) throw HttpError(415, "the only Content-Encoding is gzip.");
  if (!Lowercase(type).starts_with("multipart/")) return;
  const std::string boundary = Parameter(type, "boundary").value_or("");
  if (boundary.empty()) throw HttpError(400, "the form has no boundary.");
  delimiter_ = "\r\n--" + boundary;
}

UploadedFiles::~UploadedFiles() = default;

asio::awaitable<std::string> UploadedFiles::ReadDecoded() {
  if (!gunzip_) co_return co_await exchange_.ReadPiece();
  z_stream& state = gunzip_->state;
  for (std::string output(kExpandedAtOnce, '\0');;) {
    state.next_out = reinterpret_cast<Bytef*>(output.data());
    state.avail_out = output.size();
    if (gunzip_->is_whole && state.avail_in > 0) inflateReset(&state);
    const int result = inflate(&state, Z_NO_FLUSH);
    if (result < 0 && result != Z_BUF_ERROR) throw HttpError(400, "the body is not gzip.");
    gunzip_->is_whole = result == Z_STREAM_END;
    if (state.avail_out < output.size())
      co_return output.substr(0, output.size() - state.avail_out);
    if (state.avail_in > 0) continue;
    gunzip_->input = co_await exchange_.ReadPiece();
    if (gunzip_->input.empty() && gunzip_->is_whole) co_return "";
    if (gunzip_->input.empty()) throw HttpError(400, "the body's gzip data ends early.");
    state.next_in = reinterpret_cast<Bytef*>(gunzip_->input.data());
    state.avail_in = gunzip_->input.size();
  }
}

asio::awaitable<void> UploadedFiles::Fill() {
  const std::string piece = co_await ReadDecoded();
  if (piece.empty()) throw HttpError(400, "the form ends early.");
  unread_ += piece;
}

asio::awaitable<std::optional<std::string>> UploadedFiles::Next() {
  if (delimiter_.empty() && std::exchange(has_begun_, true)) co_return std::nullopt;
  if (delimiter_.empty()) co_return "";
  for (;;) {
    for (std::string skipped = "."; !skipped.empty();) skipped = co_await ReadPiece();
    while (unread_.size() < delimiter_.size() + 2) co_await Fill();
    if (unread_.compare(delimiter_.size(), 2, "--") == 0) break;
    size_t end;
    while ((end = unread_.find("\r\n\r\n", delimiter_.size())) == std::string::npos &&
           unread_.size() < kLongestPartHead + 4) {
      co_await Fill();
    }
    if (end > kLongestPartHead) throw HttpError(400, "a part's head is longer than 16 KiB.");
    const std::string_view disposition = DispositionIn(std::string_view(unread_).substr(0, end));
    auto name = Parameter(disposition, "filename");
    if (!name && Parameter(disposition, "name") == "file") name = "";
    // In a part without a body, the empty line after the head already belongs to the delimiter.
    unread_.erase(0, end + 2);
    while (unread_.size() < delimiter_.size()) co_await Fill();
    if (!unread_.starts_with(delimiter_)) unread_.erase(0, 2);
    if (name) co_return name;
  }
  for (std::string rest = "."; !rest.empty();) rest = co_await ReadDecoded();
  co_return std::nullopt;
}

asio::awaitable<std::string> UploadedFiles::ReadPiece() {
  if (delimiter_.empty()) co_return co_await ReadDecoded();
  for (;;) {
    size_t end = unread_.find(delimiter_);
    if (end == 0) co_return "";
    if (end == std::string::npos)
      end = unread_.size() - std::min(unread_.size(), delimiter_.size());
    if (end == 0) {
      co_await Fill();
      continue;
    }
    std::string piece = unread_.substr(0, end);
    unread_.erase(0, end);
    co_return piece;
  }
}

}  // namespace splox::gateway::e2b

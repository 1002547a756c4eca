#include "loop/providers/attempt.h"

#include "base/json_members.h"

namespace splox::loop {
namespace {

constexpr size_t kMaxRefusalBytes = 64 << 10;

// An unfinished event of this size is a part of the reply, such as a picture, and no keep-alive.
constexpr size_t kLongEventBytes = 4096;

// Deltas that arrived together are shown together.
std::vector<Delta> Coalesce(std::vector<Delta> deltas) {
  std::vector<Delta> merged;
  for (Delta& delta : deltas) {
    if (!merged.empty() && merged.back().kind == delta.kind) {
      merged.back().text += delta.text;
    } else {
      merged.push_back(std::move(delta));
    }
  }
  return merged;
}

bool IsKeepAlive(const SseEvent& event) {
  const std::string_view type = event.type.empty() ? MemberWord(event.data, "type") : event.type;
  return event.data.empty() || type == "ping" || type == "keepalive";
}

// Some servers keep a connection alive by repeating an empty chunk, perhaps with a new id or time.
bool RepeatsChunk(std::string_view data, std::string_view last) {
  const std::string_view choices = MemberText(data, "choices");
  return choices.empty() ? data == last : choices == MemberText(last, "choices");
}

}  // namespace

asio::awaitable<Message> Attempt::Finish(Progress& progress) {
  while (true) {
    const std::string bytes = co_await Receive();
    if (!streaming_) head_.append(bytes, 0, kMaxRefusalBytes - head_.size());
    if (response_.Status() / 100 != 2) {
      if (bytes.empty() || head_.size() == kMaxRefusalBytes) throw Refused();
      continue;
    }
    tail_ += bytes;
    if (tail_.size() > 2 * kMaxRefusalBytes) tail_.erase(0, tail_.size() - kMaxRefusalBytes);
    std::vector<Delta> deltas;
    const bool complete = Parse(bytes, deltas);
    deltas = Coalesce(std::move(deltas));
    for (const Delta& delta : deltas) co_await progress.Show(delta);
    if (complete) co_return reader_.TakeReply();
    if (bytes.empty()) throw EndedEarly();
    is_idling_ = !std::exchange(has_advanced_, false);
    if (!is_idling_) last_advance_ = Clock::now();
  }
}

// Once the model has said why it stops, only the usage can still be lost. So however the response
// then ends, the reply is not asked for and paid again.
asio::awaitable<std::string> Attempt::Receive() {
  const Clock::time_point deadline = last_advance_ + stall_;
  std::optional<std::string> bytes;
  try {
    if (Clock::now() < deadline) bytes = co_await response_.Read(deadline);
  } catch (const HttpError&) {
    if (!reader_.has_finished()) throw;
  }
  if (bytes) co_return std::move(*bytes);
  if (reader_.has_finished()) co_return "";
  const std::string sent = is_idling_ ? "only keep-alives" : "nothing";
  throw ProviderFailure("stalled: it sent " + sent + " for " + InSeconds(stall_), true,
                        "If the model needs longer, raise stall_timeout");
}

bool Attempt::Parse(const std::string& bytes, std::vector<Delta>& deltas) {
  for (SseEvent& event : bytes.empty() ? sse_.Finish() : sse_.Feed(bytes)) {
    streaming_ = true;
    if (reader_.Read(event, deltas)) return true;
    has_advanced_ = has_advanced_ || !deltas.empty() ||
                    (!IsKeepAlive(event) && !RepeatsChunk(event.data, last_data_));
    last_data_ = std::move(event.data);
  }
  if (sse_.pending() > kMaxReplyBytes) throw ReplyTooLarge();
  has_advanced_ |= sse_.pending() > kLongEventBytes;
  if (!bytes.empty() || !reader_.has_finished()) return false;
  reader_.End(deltas);
  return true;
}

ProviderFailure Attempt::EndedEarly() const {
  // An error or a web page in place of the stream.
  const size_t first = head_.find_first_not_of(" \r\n");
  if (!streaming_ && first != std::string::npos && head_[first] != ':') return Refused();
  // Gemini may end a stream with an error that is not framed as an event.
  if (const size_t last = tail_.rfind("\n{");
      last != std::string::npos && !MemberText(tail_.substr(last), "error").empty()) {
    return ExplainStreamError(std::string_view(tail_).substr(last + 1));
  }
  return {"ended its stream before the reply was complete", true};
}

ProviderFailure Attempt::Refused() const {
  return ExplainRefusal({response_.Status(), head_, response_.Header("retry-after"),
                         response_.Header("retry-after-ms"), response_.Header("x-should-retry")});
}

std::string InSeconds(std::chrono::duration<double> time) {
  return kj::str(time.count(), " s").cStr();
}

}  // namespace splox::loop

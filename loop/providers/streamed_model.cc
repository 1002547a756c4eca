#include "loop/providers/streamed_model.h"

#include <algorithm>

#include "base/json_members.h"
#include "loop/providers/failure.h"
#include "loop/providers/server_kind.h"

namespace splox::loop {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMaxRefusalBytes = 64 << 10;
constexpr size_t kMaxReasonBytes = 2000;
constexpr auto kLongestRetryAfter = std::chrono::minutes(10);

// Keep-alive comments count as activity, but only for this many stall time-outs in a row.
constexpr int kKeepAliveStalls = 10;

// A shorter key is not redacted. It is a placeholder for a server that ignores keys, and would
// match ordinary words.
constexpr size_t kShortestSecret = 4;

std::string Seconds(std::chrono::duration<double> time) {
  return kj::str(time.count(), " s").cStr();
}

// A base URL may end in a slash, or carry a query such as ?api-version=.
std::string JoinUrl(std::string_view base, std::string_view path) {
  const std::string_view query = base.substr(std::min(base.find('?'), base.size()));
  base.remove_suffix(query.size());
  while (base.ends_with('/')) base.remove_suffix(1);
  std::string url = std::string(base).append(path);
  if (query.empty()) return url;
  return url.append(path.find('?') == std::string_view::npos ? "?" : "&").append(query.substr(1));
}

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

// One request, and the reading of its response.
class Attempt {
 public:
  Attempt(HttpResponse& response, std::unique_ptr<ReplyReader> reader, Clock::duration stall)
      : response_(response), reader_(std::move(reader)), stall_(stall) {}

  asio::awaitable<Message> Finish(Progress& progress) {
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
      if (complete) co_return reader_->TakeReply();
      if (bytes.empty()) throw EndedEarly();
    }
  }

 private:
  asio::awaitable<std::string> Receive() {
    const auto began = Clock::now();
    std::optional<std::string> bytes = co_await response_.Read(began + stall_);
    const char* advice = "If the model needs longer, raise stall_timeout";
    if (!bytes)
      throw ProviderFailure("stalled: it sent nothing for " + Seconds(stall_), true, advice);
    if (began - last_event_ > stall_ * kKeepAliveStalls) {
      throw ProviderFailure(
          "stalled: it sent only keep-alives for " + Seconds(stall_ * kKeepAliveStalls), true,
          advice);
    }
    co_return std::move(*bytes);
  }

  bool Parse(const std::string& bytes, std::vector<Delta>& deltas) {
    for (const SseEvent& event : bytes.empty() ? sse_.Finish() : sse_.Feed(bytes)) {
      streaming_ = true;
      last_event_ = Clock::now();
      if (reader_->Read(event, deltas)) return true;
    }
    if (sse_.pending() > kMaxReplyBytes) throw ReplyTooLarge();
    return false;
  }

  ProviderFailure EndedEarly() const {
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

  ProviderFailure Refused() const {
    return ExplainRefusal({response_.Status(), head_, response_.Header("retry-after"),
                           response_.Header("retry-after-ms"), response_.Header("x-should-retry")});
  }

  HttpResponse& response_;
  std::unique_ptr<ReplyReader> reader_;
  Clock::duration stall_;
  SseParser sse_;
  Clock::time_point last_event_ = Clock::now();
  bool streaming_ = false;
  std::string head_;  // The start of the body, until it proves to be a stream.
  std::string tail_;
};

class StreamedModel final : public Model {
 public:
  StreamedModel(HttpClient& http, Provider provider, Dialect dialect)
      : http_(http), provider_(std::move(provider)), dialect_(dialect) {}

  asio::awaitable<Message> Ask(const Prompt& prompt, Progress& progress) override {
    for (unsigned attempt = 1;; ++attempt) {
      ProviderFailure failure("", false);
      try {
        co_return co_await Try(prompt, progress);
      } catch (const ProviderFailure& caught) {
        failure = caught;
      } catch (const HttpError& error) {
        failure = {std::string("could not be read: ") + error.what(), error.transient,
                   AdviceIfUnreachable(provider_)};
      }
      const auto delay = failure.retry_after.value_or(Backoff(attempt));
      const std::string reason = Reason(failure);
      const bool is_taken_over = co_await progress.Failed(reason);
      if (is_taken_over || !failure.transient || attempt >= provider_.max_attempts ||
          delay > kLongestRetryAfter) {
        throw std::runtime_error(FinalWords(failure, attempt));
      }
      co_await progress.Retrying(attempt, reason, delay);
      rpc::Wakeup never(co_await asio::this_coro::executor);
      co_await never.Wait(Clock::now() + delay);
    }
  }

 private:
  asio::awaitable<Message> Try(const Prompt& prompt, Progress& progress) {
    HttpRequest request = dialect_.encode(provider_, prompt);
    request.url = JoinUrl(provider_.base_url, request.url);
    request.headers.emplace_back("Content-Type: application/json");
    request.headers.emplace_back("Accept: text/event-stream");
    std::unique_ptr<HttpResponse> response = http_.Send(std::move(request));
    Attempt attempt(*response, dialect_.new_reader(), Stall());
    Message reply = co_await attempt.Finish(progress);
    http_.Recycle(std::move(response));
    reply.origin = provider_.Origin();
    co_return reply;
  }

  Clock::duration Stall() const {
    // Clamped so that the deadlines made from it cannot overflow.
    const std::chrono::duration<double> seconds(std::min(provider_.stall_seconds, 1e8));
    return std::chrono::round<Clock::duration>(seconds);
  }

  std::string Reason(const ProviderFailure& failure) const {
    constexpr std::string_view kMask = "[key]";
    const std::string& key = provider_.api_key;
    std::string text = failure.what();
    size_t at = key.size() < kShortestSecret ? std::string::npos : text.find(key);
    for (; at < kMaxReasonBytes; at = text.find(key, at + kMask.size())) {
      text.replace(at, key.size(), kMask);
    }
    if (text.size() > kMaxReasonBytes) text.replace(kMaxReasonBytes, std::string::npos, "...");
    return (provider_.endpoint ? "endpoint \"" : "provider \"") + provider_.name + "\" " + text;
  }

  std::string FinalWords(const ProviderFailure& failure, unsigned attempts) const {
    std::string text = Reason(failure);
    if (attempts > 1) text += "\nGave up after " + std::to_string(attempts) + " attempts.";
    if (failure.transient && failure.retry_after && *failure.retry_after > kLongestRetryAfter) {
      text += "\nIt asks for a wait of " + Seconds(*failure.retry_after) + ". Try again then.";
    }
    if (!failure.advice.empty()) text += "\n" + failure.advice + " in " + provider_.Section() + ".";
    return text;
  }

  HttpClient& http_;
  Provider provider_;
  Dialect dialect_;
};

}  // namespace

std::unique_ptr<Model> OpenStreamedModel(HttpClient& http, Provider provider, Dialect dialect) {
  return std::make_unique<StreamedModel>(http, std::move(provider), dialect);
}

}  // namespace splox::loop

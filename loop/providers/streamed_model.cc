#include "loop/providers/streamed_model.h"

#include <algorithm>
#include <boost/asio/this_coro.hpp>
#include <map>

#include "base/ascii.h"
#include "base/clock.h"
#include "base/json_members.h"
#include "base/parse_number.h"
#include "loop/providers/attempt.h"
#include "loop/providers/concessions.h"
#include "loop/providers/refused_input.h"
#include "loop/providers/server_kind.h"
#include "loop/providers/settings.h"

namespace splox::loop {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMaxReasonBytes = 2000;
constexpr auto kLongestRetryAfter = std::chrono::minutes(10);

// How often one request may be changed to meet a refusal. These do not count as attempts.
constexpr unsigned kMostConcessions = 16;

// After tool results, a model may end its turn without a word, and would do so at every attempt.
constexpr char kAskForAnswer[] =
    "Your reply was empty. Go on with the task, or give your answer now if it is done.";

// A shorter key is not redacted. It is a placeholder for a server that ignores keys, and would
// match ordinary words.
constexpr size_t kShortestSecret = 4;

// A base URL may end in a slash, or carry a query such as ?api-version=.
std::string JoinUrl(std::string_view base, std::string_view path) {
  const std::string_view query = base.substr(std::min(base.find('?'), base.size()));
  base.remove_suffix(query.size());
  while (base.ends_with('/')) base.remove_suffix(1);
  std::string url = std::string(base).append(path);
  if (query.empty()) return url;
  return url.append(path.find('?') == std::string_view::npos ? "?" : "&").append(query.substr(1));
}

// Returns the limit on output tokens in the body of any API's request, or zero if it sets none.
uint64_t OutputLimitOf(std::string_view body) {
  for (const char* key : {"max_tokens", "max_completion_tokens", "max_output_tokens"}) {
    if (const auto limit = ParseNumber<uint64_t>(MemberText(body, key))) return *limit;
  }
  const std::string_view limit =
      MemberText(MemberText(body, "generationConfig"), "maxOutputTokens");
  return ParseNumber<uint64_t>(limit).value_or(0);
}

bool HasNothing(const Message& reply) {
  return IsBlank(reply.text) && reply.calls.empty() && reply.media.empty();
}

// A model's name, such as "qwen3-vision-thinking", must not be taken for the subject of a refusal.
// A short name could be a part of any word.
void EraseModelName(std::string_view model, std::string& wording) {
  constexpr size_t kShortestName = 6;
  if (model.size() < kShortestName) return;
  const std::string name = Lowercase(model);
  for (size_t at = wording.find(name); at != std::string::npos; at = wording.find(name, at)) {
    wording.erase(at, name.size());
  }
}

// One call of Ask, with what its attempts have changed.
struct Asking {
  RequestTime TimeSoFar() const { return {started_at, NowMilliseconds() - started_at}; }

  Prompt prompt;
  Progress& progress;
  std::vector<Message> nudged;  // The messages with kAskForAnswer, once a reply has been empty.
  uint64_t output_room = 0;     // A limit on output tokens that lets this prompt fit the window.
  unsigned concessions = 0;
  int64_t started_at = 0;  // Of the current attempt.
  bool has_begun = false;  // The model has begun to reply to it.
};

// Once the run is cancelled, the report is still sent, but the wait for its answer throws.
asio::awaitable<void> ReportWithoutFailing(Progress& progress, Usage spent) {
  try {
    co_await progress.Spent(std::move(spent));
  } catch (...) {
    co_return;
  }
}

class StreamedModel final : public Model {
 public:
  StreamedModel(HttpClient& http, Provider provider, Dialect dialect)
      : http_(http), provider_(std::move(provider)), dialect_(dialect) {}

  asio::awaitable<Message> Ask(const Prompt& prompt, Progress& progress) override {
    Asking asking{prompt, progress};
    for (unsigned attempt = 1;;) {
      const std::unique_ptr<ReplyReader> reader = dialect_.new_reader();
      ProviderFailure failure("", false);
      std::exception_ptr interruption;
      asking.has_begun = false;
      asking.started_at = NowMilliseconds();
      try {
        co_return co_await Try(asking, *reader);
      } catch (const ProviderFailure& caught) {
        failure = caught;
      } catch (const HttpError& error) {
        failure = {std::string("could not be read: ") + error.what(), error.transient,
                   AdviceIfUnreachable(provider_)};
      } catch (...) {
        interruption = std::current_exception();
      }
      Usage spent = reader->usage();
      spent.time = asking.TimeSoFar();
      const bool is_charged = asking.has_begun || spent.input_tokens + spent.output_tokens > 0;
      if (interruption) {
        co_await asio::this_coro::throw_if_cancelled(false);
        if (is_charged) co_await ReportWithoutFailing(progress, spent);
        co_await asio::this_coro::throw_if_cancelled(true);
        std::rethrow_exception(interruption);
      }
      if (is_charged) co_await progress.Spent(spent);
      if (RecordAndMeetRefusal(asking, failure, spent.time)) continue;
      co_await WaitOrGiveUp(failure, attempt, progress);
      ++attempt;
    }
  }

 private:
  asio::awaitable<Message> Try(Asking& asking, ReplyReader& reader) {
    Settings settings = FitSettings(asking, ConcessionsFor(asking).traits());
    HttpRequest request = dialect_.encode(provider_, asking.prompt, settings);
    for (DroppedSetting dropped : settings.dropped()) {
      if (reported_.contains({std::string(asking.prompt.model), dropped.setting})) continue;
      dropped.reason = "the model or its API is known not to take it in this request";
      Report(asking, std::move(dropped));
    }
    request.url = JoinUrl(provider_.base_url, request.url);
    request.bypasses_proxy = IsLocalServerOnLoopback(provider_);
    request.headers.emplace_back("Content-Type: application/json");
    request.headers.emplace_back("Accept: text/event-stream");
    std::unique_ptr<HttpResponse> response = http_.Send(std::move(request));
    Attempt attempt(*response, reader, Stall());
    KJ_DEFER(asking.has_begun = attempt.has_begun());
    Message reply = co_await attempt.Finish(asking.progress);
    http_.Recycle(std::move(response));
    reply.usage.time = asking.TimeSoFar();
    reply.origin = provider_.Origin(asking.prompt.model);
    if (asking.prompt.purpose == Prompt::Purpose::kRound) RequireContent(asking, reply);
    co_return reply;
  }

  // A reply that the token limit has left empty is returned: another attempt would cost as much and
  // end the same way.
  static void RequireContent(Asking& asking, const Message& reply) {
    if (!HasNothing(reply) || reply.finish == Message::Finish::kTokenLimit) return;
    if (reply.finish == Message::Finish::kFiltered) {
      throw PromptBlocked("wrote nothing, because its content filter stopped the reply");
    }
    std::span<const Message>& messages = asking.prompt.messages;
    if (!messages.empty() && messages.back().role == Message::Role::kTool) {
      asking.nudged.assign(messages.begin(), messages.end());
      asking.nudged.push_back({.text = kAskForAnswer});
      messages = asking.nudged;
    }
    throw ProviderFailure("sent an empty reply, with neither an answer nor a call", true);
  }

  Concessions& ConcessionsFor(const Asking& asking) {
    return concessions_[std::string(asking.prompt.model)];
  }

  Settings FitSettings(const Asking& asking, Json conceded) const {
    if (asking.output_room > 0) conceded["output_room"] = asking.output_room;
    return {provider_, asking.prompt, conceded};
  }

  std::string BodyWith(const Asking& asking, const Json& conceded) const {
    Settings settings = FitSettings(asking, conceded);
    return dialect_.encode(provider_, asking.prompt, settings).body;
  }

  bool RecordAndMeetRefusal(Asking& asking, const ProviderFailure& failure, RequestTime time) {
    FailedAttempt failed{provider_.name, std::string(asking.prompt.model), time, Reason(failure)};
    try {
      const bool is_met = MeetRefusal(asking, failure);
      asking.progress.Record(failed);
      return is_met;
    } catch (const InputRefused&) {
      failed.is_input_refused = true;
      asking.progress.Record(failed);
      throw;
    }
  }

  // Returns true if it has changed the request so that the provider may accept it. Throws
  // InputRefused if only the caller can do that.
  bool MeetRefusal(Asking& asking, ProviderFailure failure) {
    if (failure.wording.empty() && failure.status != 413) return false;
    EraseModelName(asking.prompt.model, failure.wording);
    std::optional<DroppedSetting> dropped = Concede(asking, failure);
    if (!dropped || ++asking.concessions > kMostConcessions) return false;
    dropped->reason = Reason(failure);
    Report(asking, std::move(*dropped));
    return true;
  }

  std::optional<DroppedSetting> Concede(Asking& asking, const ProviderFailure& failure) {
    Concessions& concessions = ConcessionsFor(asking);
    const std::string sent = BodyWith(asking, concessions.traits());
    const auto changes = [&](const Json& traits) { return BodyWith(asking, traits) != sent; };
    if (auto lowered = concessions.LowerOutputLimit(failure, changes)) return lowered;
    const uint64_t limit = OutputLimitOf(sent);
    if (const uint64_t room = FindOutputRoom(failure, limit); room > 0) {
      asking.output_room = room;
      return DroppedSetting{"max_output_tokens", std::to_string(room)};
    }
    const bool has_images = std::ranges::any_of(
        asking.prompt.messages, [](const Message& message) { return !message.images.empty(); });
    if (const auto refused = FindRefusedInput(failure, Reason(failure), has_images, limit)) {
      throw InputRefused(*refused);
    }
    return concessions.GiveUpSetting(failure, changes);
  }

  void Report(const Asking& asking, DroppedSetting dropped) {
    dropped.model = asking.prompt.model;
    reported_.emplace(dropped.model, dropped.setting);
    asking.progress.Dropped(dropped);
  }

  asio::awaitable<void> WaitOrGiveUp(const ProviderFailure& failure, unsigned attempt,
                                     Progress& progress) const {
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
      text += "\nIt asks for a wait of " + InSeconds(*failure.retry_after) + ". Try again then.";
    }
    if (!failure.advice.empty()) text += "\n" + failure.advice + " in " + provider_.Section() + ".";
    return text;
  }

  HttpClient& http_;
  Provider provider_;
  Dialect dialect_;
  std::map<std::string, Concessions> concessions_;          // By model.
  std::set<std::pair<std::string, std::string>> reported_;  // Each model and dropped setting.
};

}  // namespace

std::unique_ptr<Model> OpenStreamedModel(HttpClient& http, Provider provider, Dialect dialect) {
  return std::make_unique<StreamedModel>(http, std::move(provider), dialect);
}

}  // namespace splox::loop

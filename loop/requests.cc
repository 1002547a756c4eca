#include "loop/requests.h"

#include "loop/events.h"
#include "loop/generated_files.h"
#include "loop/providers/whole_reply.h"
#include "loop/thinking.h"

namespace splox::loop {
namespace {

using Milliseconds = std::chrono::milliseconds;

// A hook that answers every failure with a retry must not ask a provider for ever.
constexpr unsigned kMostRepeats = 10;
constexpr double kLongestRetrySeconds = 30;

// A request that has the history as one message may have this many bytes of text for each token
// that the window allows.
constexpr uint64_t kTranscriptBytesPerToken = 3;

size_t TranscriptBytes(const MemorySettings& memory) {
  const uint64_t tokens =
      memory.context_tokens > 0 ? memory.context_tokens : MemorySettings().context_tokens;
  return tokens * kTranscriptBytesPerToken;
}

}  // namespace

bool Requests::IsCutDue() const {
  return state_.window.HasMoreImagesThan(state_.memory.max_last_images) ||
         (!is_scripted && FindCut(state_.window.messages(), state_.memory) > 0);
}

asio::awaitable<void> Requests::Compact() {
  for (repeats_ = 0;; ++repeats_) {
    try {
      co_return co_await CutOnce();
    } catch (const std::runtime_error&) {
      if (!repeat_after_) throw;
    }
    co_await WaitToRepeat();
  }
}

asio::awaitable<void> Requests::CutOnce() {
  state_.window.KeepImages(state_.memory.max_last_images);
  const size_t cut = is_scripted ? 0 : FindCut(state_.window.messages(), state_.memory);
  if (cut == 0) co_return;
  if (state_.memory.strategy == MemorySettings::Strategy::kWindow)
    co_return state_.window.Slide(cut);
  co_await Summarize(cut);
}

asio::awaitable<void> Requests::Summarize(size_t cut) {
  const std::string& declared = state_.memory.summarize_prompt;
  const std::string given = DumpJson({{"prompt", declared}});
  const HookAnswer rules = co_await state_.hooks.Ask(point::kSummarize, given);
  const std::string system = SummarizerPrompt(rules.Is("answered") ? rules.text() : declared);
  Model* model = co_await state_.models.Open(state_.model);
  co_await state_.store.Flush();
  const std::span<const Message> history = state_.window.messages();
  for (; cut > 0; cut = HalveCut(history, cut)) {
    const Message log{.text = "<chat>\n" +
                              Transcript(history.first(cut), TranscriptBytes(state_.memory)) +
                              "</chat>"};
    const std::string name = state_.model.model;
    const Prompt prompt{name, system, "{}", {}, std::span(&log, 1)};
    HiddenProgress progress(this, true);
    Message summary = co_await model->Ask(prompt, progress);
    state_.Count(summary.usage);
    if (summary.text.empty()) {
      state_.store.Append(SpentEvent("summary", summary.usage));
      continue;
    }
    co_await SaveGeneratedFiles(state_.store, summary);
    summary.keeps = history.size() - cut;
    const std::string event = SummaryEvent(summary);
    co_return state_.Apply(std::move(summary), event);
  }
  throw std::runtime_error(
      "the model wrote no summary of the chat, which has outgrown context_memory.");
}

asio::awaitable<void> Requests::Think() {
  const Thinking& thinking = *state_.agent.thinking;
  const ModelChoice choice = state_.model.With({thinking.provider, thinking.model});
  Model* model = co_await state_.models.Open(choice);
  const std::string system = ThinkingSystemPrompt(state_.agent, state_.toolbox.tools());
  const Message question =
      ThinkingQuestion(state_.window.messages(), TranscriptBytes(state_.memory));
  const Prompt prompt{choice.model, system, thinking.settings, {}, std::span(&question, 1)};
  HiddenProgress progress(this);
  co_await state_.store.Flush();
  Message reply = co_await model->Ask(prompt, progress);
  co_await SaveGeneratedFiles(state_.store, reply);
  thought_by = choice.provider;
  const Message thought{
      .text = reply.text, .is_thought = true, .usage = reply.usage, .origin = thought_by};
  state_.Count(thought.usage);
  state_.Apply(thought, ThinkingEvent(thought, choice.model));
}

asio::awaitable<Message> Requests::AskForReply() {
  const std::string who = state_.agent.program + "/" + state_.agent.name;
  const HookAnswer built = co_await state_.hooks.AskOrReplay(point::kBuild, who);
  plan_ = PlanRequest(state_.agent, state_.toolbox, state_.window.messages(), built.value);
  // After a switch these hooks' choice is ignored, because the model that they name may belong to
  // the provider that failed.
  if (!state_.has_switched) state_.round_model = state_.model.With({.model = plan_.model});
  const HookAnswer chosen = co_await state_.hooks.AskOrReplay(point::kChoose, who);
  if (!state_.has_switched) {
    state_.round_model = state_.round_model.With(
        {TextMember(chosen.value, "provider"), TextMember(chosen.value, "model")});
  }
  for (repeats_ = 0;; ++repeats_) {
    try {
      co_return co_await AskWithPlan();
    } catch (const std::runtime_error&) {
      if (!repeat_after_) throw;
    }
    co_await WaitToRepeat();
  }
}

asio::awaitable<void> Requests::WaitToRepeat() {
  rpc::Wakeup never(co_await asio::this_coro::executor);
  const auto due = std::chrono::steady_clock::now() + *std::exchange(repeat_after_, {});
  co_await never.Wait(due);
}

asio::awaitable<Message> Requests::AskWithPlan() {
  // Providers refuse a request that ends with the model's own message.
  if (state_.window.messages().back().role == Message::Role::kAssistant) {
    const Message nudge{.text = "Continue."};
    state_.Add(nudge, UserEvent(nudge.text, "node"));
  }
  Model* model = co_await state_.models.Open(state_.round_model);
  co_await state_.store.Flush();
  const std::string name = state_.round_model.model;
  const Prompt prompt{name,
                      plan_.system,
                      plan_.settings,
                      plan_.offers_tools ? std::span(callable().tools()) : std::span<const Tool>(),
                      plan_.messages ? *plan_.messages : state_.window.messages(),
                      state_.iteration + (thought_by == state_.agent.provider)};
  co_return co_await AskForWholeReply(*model, prompt, *this);
}

asio::awaitable<void> Requests::Show(const Delta& delta) {
  // Text is not streamed while guard.on_output may still rewrite or reject it.
  if (state_.hooks.MayHave(point::kOnOutput)) co_return;
  auto request = state_.store.journal().showRequest();
  request.setEvent(AsText(DeltaEvent(delta)));
  co_await rpc::Await(request.send());
}

asio::awaitable<void> Requests::Retrying(unsigned attempt, const std::string& reason,
                                         Milliseconds delay) {
  state_.store.Append(RetryEvent(attempt, reason, delay));
  return state_.store.Flush();
}

void Requests::Dropped(const DroppedSetting& dropped) {
  state_.store.Append(DroppedSettingEvent(dropped));
}

asio::awaitable<void> Requests::Spent(Usage usage) {
  state_.Count(usage);
  state_.store.Append(SpentEvent("attempt", usage));
  return state_.store.Flush();
}

asio::awaitable<bool> Requests::Failed(const std::string& reason) {
  const uint64_t revision = state_.window.revision();
  const std::string given = DumpJson({{"err", reason}});
  HookAnswer answer;
  try {
    answer = co_await state_.hooks.Ask(point::kOnError, given);
  } catch (const std::runtime_error& failure) {
    // A system_error means that the run was cancelled.
    if (dynamic_cast<const boost::system::system_error*>(&failure) != nullptr) throw;
    throw std::runtime_error(reason + "\nThen " + failure.what());
  }
  bool is_repeated = answer.Is("retry") || state_.window.revision() != revision;
  if (answer.Is("switch")) {
    const Overrides to{TextMember(answer.value, "provider"), TextMember(answer.value, "model")};
    is_repeated |= co_await Switch(to);
  }
  if (answer.Is("escalate") || (is_repeated && repeats_ == kMostRepeats)) co_return true;
  if (!is_repeated) co_return false;
  const double seconds = answer.Is("retry") ? answer.value.get<double>() : 0;
  const Milliseconds delay(std::lround(std::clamp(seconds, 0.0, kLongestRetrySeconds) * 1000));
  co_await Retrying(repeats_ + 1, reason, delay);
  repeat_after_ = delay;
  co_return true;
}

asio::awaitable<bool> Requests::Switch(Overrides to) {
  const ModelChoice choice = state_.model.With(to);
  try {
    co_await state_.models.Open(choice);
  } catch (const kj::Exception& refusal) {
    state_.store.Append(LogEvent("errors.on cannot switch: " + ReasonOf(refusal) + "\n"));
    co_return false;
  }
  state_.model = state_.round_model = choice;
  state_.has_switched = true;
  state_.store.Append(SwitchEvent(choice.provider, choice.model));
  co_return true;
}

}  // namespace splox::loop

#include "loop/requests.h"

#include "loop/events.h"
#include "loop/generated_files.h"
#include "loop/long_texts.h"
#include "loop/providers/whole_reply.h"
#include "loop/refused_input.h"
#include "loop/thinking.h"
#include "loop/tokens.h"

namespace splox::loop {
namespace {

using Milliseconds = std::chrono::milliseconds;

// A hook that answers every failure with a retry must not ask a provider for ever.
constexpr unsigned kMostRepeats = 10;
constexpr double kLongestRetrySeconds = 30;

// Each refusal about halves the request, so this many lead from the largest to the smallest.
constexpr unsigned kMostRefusals = 20;
constexpr uint64_t kLeastThinkingTokens = 200;

constexpr char kUnseenByTextModel[] =
    "is not shown, since you cannot see images. Examine it by other means, or tell the user.";

}  // namespace

bool Requests::IsCutDue() const {
  return CountImages(state_.window.messages()) > state_.memory.max_last_images ||
         (!is_scripted && FindCut(state_.window.messages(), state_.memory) > 0);
}

asio::awaitable<void> Requests::Compact() {
  may_shorten_ = state_.memory.strategy != MemorySettings::Strategy::kOff;
  state_.window.KeepImages(state_.memory.max_last_images);
  if (is_scripted) co_return;
  for (repeats_ = 0;;) {
    try {
      co_return co_await compaction_.FollowMemorySettings();
    } catch (const std::runtime_error&) {
      if (!verdict_.repeat_after) throw;
    }
    co_await WaitToRepeat();
  }
}

asio::awaitable<void> Requests::Think() {
  const Thinking& thinking = *state_.agent.thinking;
  const ModelChoice choice = state_.model.With({thinking.provider, thinking.model});
  uint64_t room = co_await compaction_.FindRoomForLog(choice);
  std::string refusal;
  while (room >= kLeastThinkingTokens) {
    const Message question = ThinkingQuestion(state_.window.messages(), room);
    try {
      co_return co_await ThinkAbout(choice, question);
    } catch (const InputRefused& refused) {
      refusal = refused.what();
      const bool is_too_long = refused.cause == InputRefused::Cause::kTooLong;
      room = is_too_long ? std::min(room, EstimateTokens(question)) / 2 : 0;
    }
  }
  // The request for the reply can deal with the refused input.
  state_.store.Append(LogEvent("The thinking step is left out: " + refusal + "\n"));
}

asio::awaitable<void> Requests::ThinkAbout(const ModelChoice& choice, const Message& question) {
  Model* model = co_await state_.models.Open(choice);
  const std::string system = ThinkingSystemPrompt(state_.agent, state_.toolbox.tools());
  const Prompt prompt{
      choice.model, system, state_.agent.thinking->settings, {}, std::span(&question, 1)};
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
  KJ_DEFER(may_shorten_ = is_alone_ = false);
  co_await Plan();
  // After a switch these hooks' choice is ignored, because the model that they name may belong to
  // the provider that failed.
  if (!state_.has_switched) state_.round_model = state_.model.With({.model = plan_.model});
  const HookAnswer chosen = co_await state_.hooks.AskOrReplay(point::kChoose, AgentPath());
  if (!state_.has_switched) {
    state_.round_model = state_.round_model.With(
        {TextMember(chosen.value, "provider"), TextMember(chosen.value, "model")});
  }
  repeats_ = 0;
  for (unsigned refusals = 0;;) {
    std::optional<InputRefused> refusal;
    try {
      co_return co_await AskWithPlan();
    } catch (const InputRefused& refused) {
      if (++refusals > kMostRefusals) throw std::runtime_error(refused.what());
      refusal = refused;
    } catch (const std::runtime_error&) {
      if (!verdict_.repeat_after) throw;
    }
    if (refusal) co_await MeetRefusal(*refusal);
    if (verdict_.repeat_after) co_await WaitToRepeat();
  }
}

std::string Requests::AgentPath() const { return state_.agent.program + "/" + state_.agent.name; }

asio::awaitable<void> Requests::Plan() {
  const HookAnswer built = co_await state_.hooks.AskOrReplay(point::kBuild, AgentPath());
  plan_ = PlanRequest(state_.agent, state_.toolbox, state_.window.messages(), built.value);
  planned_revision_ = state_.window.revision();
}

asio::awaitable<void> Requests::WaitToRepeat() {
  rpc::Wakeup never(co_await asio::this_coro::executor);
  const auto due = std::chrono::steady_clock::now() + *std::exchange(verdict_, {}).repeat_after;
  co_await never.Wait(due);
}

asio::awaitable<Message> Requests::AskWithPlan() {
  // Providers refuse a request that ends with the model's own message.
  if (state_.window.messages().back().role == Message::Role::kAssistant) {
    const Message nudge{.text = "Continue."};
    state_.Add(nudge, UserEvent(nudge.text, "node"));
  }
  Model* model = co_await state_.models.Open(state_.round_model);
  if (!model->scripted()) co_await FitToModel();
  co_await state_.store.Flush();
  const std::string name = state_.round_model.model;
  Prompt prompt = PlannedPrompt();
  prompt.model = name;
  Message reply = co_await AskForWholeReply(*model, prompt, *this);
  if (is_alone_) {
    state_.Adjust({.reason = "The provider's filter refuses the chat's earlier messages, so they "
                             "are left out from here on.",
                   .keeps = 1});
  }
  co_return reply;
}

Prompt Requests::PlannedPrompt() const {
  const std::span<const Message> window = state_.window.messages();
  const std::span<const Message> messages = plan_.messages ? *plan_.messages : window;
  return {state_.round_model.model,
          plan_.system,
          plan_.settings,
          plan_.offers_tools ? std::span(callable().tools()) : std::span<const Tool>(),
          is_alone_ ? window.last(1) : messages,
          state_.iteration + (thought_by == state_.agent.provider)};
}

asio::awaitable<void> Requests::FitToModel() {
  const Capacity capacity = co_await compaction_.Measure(plan_, PlannedPrompt().tools);
  if (CountImages(state_.window.messages()) > 0) {
    if (!capacity.sees_images) state_.window.KeepImages(0, kUnseenByTextModel);
    co_await state_.window.FitImages();
  }
  if (HasHugeResult(state_.window.messages())) co_await SaveHugeResults(state_);
  const bool is_over = may_shorten_ && !compaction_.Fits(PlannedPrompt().messages);
  if (is_over) co_await compaction_.FitWindow();
  if (!plan_.messages) co_return;
  // The hook has made its messages from a window that has changed since.
  if (planned_revision_ != state_.window.revision()) co_await Plan();
  if (may_shorten_ && plan_.messages) co_await compaction_.FitSupplied(*plan_.messages);
}

// The hook errors.on comes first, since a harness may have a remedy of its own.
asio::awaitable<void> Requests::MeetRefusal(InputRefused refusal) {
  const std::string reason = refusal.what();
  co_await Failed(reason);
  if (verdict_.has_changed && !verdict_.ends_run) co_return;
  if (refusal.cause == InputRefused::Cause::kContent) co_return MeetFilter(refusal);
  if (verdict_.has_changed) throw std::runtime_error(reason);
  // The change is made even if the run ends here, so that the chat's next run is not refused too.
  if (refusal.cause == InputRefused::Cause::kImage) {
    if (!DropRefusedImages(state_, refusal)) throw std::runtime_error(reason);
  } else if (!DropHeavyImages(state_, refusal)) {
    compaction_.LearnFrom(refusal, PlannedPrompt());
    may_shorten_ = true;
  }
  if (verdict_.ends_run) throw std::runtime_error(reason);
  // This tells those who follow the run that the text which they have been shown is void.
  if (!verdict_.repeat_after) co_await Retrying(repeats_ + 1, reason, Milliseconds(0));
}

void Requests::MeetFilter(const InputRefused& refusal) {
  if (verdict_.repeat_after) return;
  const std::vector<Message>& history = state_.window.messages();
  // The user's new message is suspected last: first comes what an earlier run has left unanswered,
  // and then the rest of the chat.
  if (!verdict_.ends_run && !is_alone_ && history.back().is_from_person()) {
    if (WithholdNewMessages(state_, /*spared=*/1)) return;
    is_alone_ = HasWithheldNewMessages(history);
    if (is_alone_) return;
  }
  WithholdNewMessages(state_, /*spared=*/0);
  throw InputRefused(std::string(refusal.what()) +
                         "\nThe newest messages are left out of the chat from here on, so it can "
                         "go on with another message.",
                     refusal.cause);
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

void Requests::Record(const FailedAttempt& attempt) { state_.store.Append(FailureEvent(attempt)); }

asio::awaitable<void> Requests::Spent(Usage usage) {
  state_.Count(usage);
  state_.store.Append(SpentEvent("attempt", usage));
  return state_.store.Flush();
}

asio::awaitable<bool> Requests::Failed(const std::string& reason) {
  const uint64_t revision = state_.window.revision();
  const std::string given = DumpJson({{"err", reason}});
  verdict_ = {.ends_run = true};
  HookAnswer answer;
  try {
    answer = co_await state_.hooks.Ask(point::kOnError, given);
  } catch (const std::runtime_error& failure) {
    // A system_error means that the run was cancelled.
    if (dynamic_cast<const boost::system::system_error*>(&failure) != nullptr) throw;
    throw std::runtime_error(reason + "\nThen " + failure.what());
  }
  verdict_.has_changed = state_.window.revision() != revision;
  if (answer.Is("switch")) {
    const Overrides to{TextMember(answer.value, "provider"), TextMember(answer.value, "model")};
    verdict_.has_changed |= co_await Switch(to);
  }
  const bool is_repeated = answer.Is("retry") || verdict_.has_changed;
  verdict_.ends_run = answer.Is("escalate") || (is_repeated && repeats_ == kMostRepeats);
  if (verdict_.ends_run || !is_repeated) co_return verdict_.ends_run;
  const double seconds = answer.Is("retry") ? answer.value.get<double>() : 0;
  const Milliseconds delay(std::lround(std::clamp(seconds, 0.0, kLongestRetrySeconds) * 1000));
  co_await Retrying(++repeats_, reason, delay);
  verdict_.repeat_after = delay;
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

#include "loop/compaction.h"

#include <algorithm>

#include "loop/long_texts.h"
#include "loop/summary.h"
#include "loop/tokens.h"

namespace splox::loop {
namespace {

// The messages are never shortened below this.
constexpr uint64_t kLeastRoomTokens = 300;

constexpr uint64_t kMostUserWordTokens = 8000;
constexpr uint64_t kLeastUserWordTokens = 150;

// What stays of the newest messages must leave room for the summary and for the next rounds.
constexpr uint64_t kMostKeptPercent = 50;

// The size of the largest request that the provider is known to have accepted.
uint64_t LargestAcceptedRequest(std::span<const Message> messages) {
  uint64_t largest = 0;
  for (const Message& message : messages) largest = std::max(largest, message.usage.input_tokens);
  return largest;
}

}  // namespace

asio::awaitable<void> Compaction::FollowMemorySettings() {
  const size_t cut = FindCut(state_.window.messages(), state_.memory);
  if (cut > 0) co_await RemoveOlder(cut, Room(), "");
}

asio::awaitable<uint64_t> Compaction::FindRoomForLog(ModelChoice choice) {
  const Capacity capacity = co_await FindCapacity(state_, std::move(choice), "{}");
  const uint64_t usual = std::max(state_.memory.context_tokens, MemorySettings().context_tokens);
  if (capacity.request == 0) co_return usual;
  // The rest is for the instructions, and for the summary of the pieces before.
  co_return std::clamp(scale_.ToEstimated(capacity.request) * 3 / 5, kLeastRoomTokens, usual);
}

asio::awaitable<Capacity> Compaction::Measure(const RequestPlan& plan,
                                              std::span<const Tool> tools) {
  capacity_ = co_await FindCapacity(state_, state_.round_model, plan.settings);
  if (capacity_.request == 0) co_return capacity_;
  fixed_ = EstimateTokens(plan.system) + EstimateTokens(tools);
  // The counts in the window are of other messages if a hook supplies fewer.
  if (!plan.messages || plan.messages->size() == state_.window.messages().size())
    scale_.CalibrateOn(state_.window.messages(), fixed_);
  co_return capacity_;
}

uint64_t Compaction::Room() const {
  if (capacity_.request == 0) return UINT32_MAX;
  const auto left_of = [&](uint64_t counted) {
    return std::max(scale_.ToEstimated(counted), fixed_) - fixed_;
  };
  // Where the prompt and the tools take most of the window, the messages and the reply share the
  // rest.
  return std::max({left_of(capacity_.request), left_of(capacity_.window) / 2, kLeastRoomTokens});
}

bool Compaction::IsFullWithoutMessages() const {
  return capacity_.window > 0 && scale_.ToCounted(fixed_) >= capacity_.window;
}

// A history is not given up for a request that cannot fit anyway. The provider has the last word.
bool Compaction::Fits(std::span<const Message> messages) const {
  return capacity_.request == 0 || IsFullWithoutMessages() || EstimateTokens(messages) <= Room();
}

asio::awaitable<void> Compaction::FitWindow() {
  const std::vector<Message>& history = state_.window.messages();
  if (Fits(history)) co_return;
  const uint64_t room = Room();
  const std::string to_fit = " to fit the window of " + capacity_.model + ".";
  const uint64_t percent = std::min(state_.memory.trim_target_percent, kMostKeptPercent);
  const size_t cut = FindCutKeeping(history, room * percent / 100);
  // A summary of less would save nothing.
  if (EstimateTokens(std::span(history).first(cut)) > room / 4)
    co_await RemoveOlder(cut, room, "Earlier messages were dropped" + to_fit);
  if (Fits(history)) co_return;
  if (history.size() > 1 && !CanCutToFit(history, room))
    co_await SummarizeOlder(history.size(), room);
  if (Fits(history)) co_return;
  Adjustment cuts{.reason = "The longest texts were cut" + to_fit};
  cuts.replacements = co_await CutToFit(state_, history, room);
  if (!cuts.replacements.empty()) state_.Adjust(std::move(cuts));
}

asio::awaitable<void> Compaction::FitSupplied(std::vector<Message>& messages) {
  if (Fits(messages)) co_return;
  if (!CanCutToFit(messages, Room())) SlideWindow(messages, FindCutKeeping(messages, Room() / 2));
  Adjustment cuts{.images_before = UINT64_MAX};
  if (!Fits(messages)) cuts.replacements = co_await CutToFit(state_, messages, Room());
  ApplyAdjustment(messages, cuts);
}

asio::awaitable<void> Compaction::RemoveOlder(size_t cut, uint64_t room, std::string reason) {
  if (state_.memory.strategy != MemorySettings::Strategy::kWindow)
    co_return co_await SummarizeOlder(cut, room);
  state_.Adjust({.reason = std::move(reason), .keeps = state_.window.messages().size() - cut});
}

asio::awaitable<void> Compaction::SummarizeOlder(size_t cut, uint64_t room) {
  const uint64_t piece = co_await FindRoomForLog(state_.model);
  const uint64_t declared = state_.memory.context_tokens;
  const uint64_t words = std::min(room, declared > 0 ? declared : room) / 6;
  const SummarySizes sizes{
      .piece = piece,
      .summary = std::min(room / 4, piece / 3),
      .user_words = std::clamp(words, kLeastUserWordTokens, kMostUserWordTokens)};
  co_await Summarize(state_, progress_, verdict_, cut, sizes);
}

void Compaction::LearnFrom(const InputRefused& refusal, const Prompt& prompt) {
  fixed_ = EstimateTokens(prompt.system) + EstimateTokens(prompt.tools);
  const uint64_t sent = EstimateTokens(prompt.messages);
  const uint64_t accepted = LargestAcceptedRequest(prompt.messages);
  scale_.CalibrateOn(prompt.messages, fixed_);
  if (refusal.request_tokens > 0) {
    scale_.Calibrate(refusal.request_tokens, fixed_ + sent);
  } else if (scale_.ToCounted(fixed_ + sent) < refusal.window_tokens) {
    scale_.Calibrate(refusal.window_tokens, fixed_ + sent);  // The estimate was too low.
  }
  LearnedLimit limit{capacity_.model, capacity_.assumed_window, refusal.window_tokens};
  if (limit.window > 0) capacity_.SetWindow(limit.window, prompt.settings);
  if (sent <= kLeastRoomTokens || IsFullWithoutMessages()) GiveUp(refusal);
  if (limit.window == 0 || sent <= Room()) {
    // A search for the limit: a size that has been accepted, or else a part of this one.
    const auto with = [&](uint64_t percent) {
      return scale_.ToCounted(fixed_ + sent * percent / 100);
    };
    const uint64_t least = with(limit.window > 0 ? 75 : 50);
    limit.request = std::min(accepted < with(90) ? std::max(accepted, least) : least,
                             scale_.ToCounted(fixed_ + Room()));
    limit.window = 0;
  }
  state_.Adjust(
      {.reason = "The request was too long, so the chat is shortened.", .limit = std::move(limit)});
}

void Compaction::GiveUp(const InputRefused& refusal) {
  // The search has led nowhere, and its limit must not outlast a change to the server or the agent.
  if (state_.window.LimitOf(capacity_.model).request > 0)
    state_.Adjust({.limit = LearnedLimit{capacity_.model}});
  const std::string window = capacity_.window > 0
                                 ? "its window of " + std::to_string(capacity_.window) + " tokens"
                                 : std::string("its window");
  const std::string advice =
      capacity_.how_to_widen.empty() ? "" : " " + std::string(capacity_.how_to_widen);
  throw std::runtime_error(
      "the model " + capacity_.model +
      " has no room for the chat: the system prompt and the tools " + "alone take about " +
      std::to_string(scale_.ToCounted(fixed_)) + " tokens of " + window +
      ". Give the agent fewer tools, a shorter prompt or a lower max_output_tokens, or use a "
      "model " +
      "or a server setting with a larger window." + advice + "\n" + refusal.what());
}

}  // namespace splox::loop

#include "loop/memory.h"

#include <algorithm>
#include <map>

#include "loop/adjustment.h"
#include "loop/history.h"
#include "loop/json.h"
#include "loop/thinking.h"
#include "loop/tokens.h"

namespace splox::loop {
namespace {

using Role = Message::Role;
using Strategy = MemorySettings::Strategy;

constexpr size_t kTranscriptBytesPerToken = 3;
constexpr size_t kMostRequestsOfAMessage = 8;
constexpr size_t kLeastBytesOfAStep = 2000;

constexpr char kSummaryRules[] =
    "The agent will go on with only your summary in place of this log. Write down what the user "
    "wants, in their own words where it matters; what has been done and found, with the names of "
    "files and commands; what failed; and what is left to do. Write only the summary.";

const std::map<std::string, Strategy> kStrategies = {
    {"summary", Strategy::kSummary}, {"window", Strategy::kWindow}, {"off", Strategy::kOff}};

// The provider's own count of the last request, and an estimate of what has come since.
uint64_t CountTokens(std::span<const Message> history) {
  uint64_t tokens = 0;
  for (auto message = history.rbegin(); message != history.rend(); ++message) {
    const Usage& usage = message->usage;
    if (usage.input_tokens > 0) return tokens + usage.input_tokens + usage.output_tokens;
    tokens += EstimateTokens(*message);
  }
  return tokens;
}

std::string TextOfSummary(const Message& summary) {
  std::string text =
      "A summary of this chat so far, in place of its earlier messages:\n\n" + summary.text;
  if (!summary.user_words.empty()) text += "\n\nFrom those messages, the user's own words:";
  for (const std::string& words : summary.user_words) text += "\n<user>\n" + words + "\n</user>";
  return text;
}

void Fold(std::vector<Message>& history, const Message& summary) {
  const auto end =
      history.end() - static_cast<ptrdiff_t>(std::min<size_t>(*summary.keeps, history.size()));
  auto folded = std::make_shared<const std::vector<Message>>(std::move_iterator(history.begin()),
                                                             std::move_iterator(end));
  history.erase(history.begin(), end);
  history.insert(history.begin(), {.tag = summary.tag,
                                   .text = TextOfSummary(summary),
                                   .user_words = summary.user_words,
                                   .folded = std::move(folded)});
  ForgetCounts(history);
}

void Unfold(std::vector<Message>& history) {
  // Only the end of a very long chat is loaded, so the messages that a summary replaced may be
  // missing.
  if (history.empty() || !history.front().folded || history.front().folded->empty()) return;
  const auto folded = history.front().folded;
  history.insert(history.erase(history.begin()), folded->begin(), folded->end());
}

}  // namespace

MemorySettings ReadMemorySettings(std::string_view agent_settings) {
  MemorySettings settings{.summarize_prompt = kSummaryRules};
  const Json all = ParseJson(agent_settings);
  const auto read = [&given = Member(all, "context_memory")](const char* key, auto& into) {
    if (const Json& value = Member(given, key); !value.is_null()) value.get_to(into);
  };
  std::string strategy = "summary", rules;
  int64_t percent = 0;
  read("strategy", strategy);
  read("context_tokens", settings.context_tokens);
  read("trim_target_percent", percent);
  read("max_messages", settings.max_messages);
  read("max_last_images", settings.max_last_images);
  read("summarize_prompt", rules);
  settings.strategy = kStrategies.at(strategy);
  if (percent >= 1 && percent <= 100) settings.trim_target_percent = percent;
  if (!rules.empty()) settings.summarize_prompt = rules;
  return settings;
}

std::string SummarizerPrompt(std::string_view rules) {
  return "You are given a chat log inside <chat> tags. Rules: " + std::string(rules);
}

size_t FindCut(std::span<const Message> history, const MemorySettings& settings) {
  if (settings.strategy == Strategy::kOff) return 0;
  const bool too_many = settings.max_messages > 0 && history.size() > settings.max_messages;
  const bool too_long =
      settings.context_tokens > 0 && CountTokens(history) > settings.context_tokens;
  if (!too_many && !too_long) return 0;
  // A summary costs a request, so it makes room for more than the next round.
  const uint64_t share = settings.strategy == Strategy::kSummary ? 2 : 1;
  const uint64_t most_messages =
      settings.max_messages > 0 ? settings.max_messages / share : UINT64_MAX;
  if (!too_long) return FindCutKeeping(history, UINT64_MAX, most_messages);
  // The percentage is taken of the limit at most. Taken of a history that is many times too long,
  // it would still exceed the limit.
  const uint64_t whole = std::min(EstimateTokens(history), settings.context_tokens);
  return FindCutKeeping(history, whole * settings.trim_target_percent / 100, most_messages);
}

size_t FindCutKeeping(std::span<const Message> history, uint64_t most_tokens,
                      uint64_t most_messages) {
  size_t cut = history.size();
  uint64_t tokens = 0;
  for (size_t at = history.size(); at-- > 0;) {
    tokens += EstimateTokens(history[at]);
    const bool fits = tokens <= most_tokens && history.size() - at <= most_messages;
    if (!fits && cut < history.size()) break;
    if (history[at].role != Role::kTool) cut = at;
  }
  // One message alone is not worth replacing, and may be the last summary.
  return cut > 1 || (cut == 1 && history[1].role == Role::kUser) ? cut : 0;
}

void SlideWindow(std::vector<Message>& history, size_t cut) {
  size_t asked = cut;
  while (asked > 0 && (history[asked].role != Role::kUser || history[asked].is_note)) --asked;
  if (asked < cut) std::swap(history[asked], history[--cut]);
  history.erase(history.begin(), history.begin() + static_cast<ptrdiff_t>(cut));
  ForgetCounts(history);
}

void ForgetCounts(std::vector<Message>& history) {
  for (Message& message : history) message.usage = {};
}

std::string Transcript(std::span<const Message> messages, uint64_t tokens) {
  const size_t most_bytes = std::max(kLeastBytesOfAStep, tokens * kTranscriptBytesPerToken);
  const size_t share = std::max(kLeastBytesOfAStep, most_bytes / messages.size());
  std::string text;
  for (const Message& message : messages) {
    if (message.role == Role::kUser)
      text +=
          "[user]\n" + KeepBothEnds(message.text, most_bytes * kMostRequestsOfAMessage) + "\n\n";
    if (message.role == Role::kTool)
      text += "[result]\n" + KeepBothEnds(message.text, share) + "\n\n";
    if (message.role != Role::kAssistant) continue;
    if (!message.text.empty())
      text += "[agent]\n" + KeepBothEnds(message.text, most_bytes) + "\n\n";
    for (const Call& call : message.calls) {
      text += "[call " + call.name + "]\n" + KeepBothEnds(call.arguments, share) + "\n\n";
    }
  }
  return text;
}

void ApplyStep(std::vector<Message>& history, Message step) {
  if (step.keeps) return Fold(history, step);
  if (step.adjustment) return ApplyAdjustment(history, *step.adjustment);
  if (step.expands) return Unfold(history);
  if (step.drops > 0) return history.resize(history.size() - std::min(step.drops, history.size()));
  if (!step.is_thought) return history.push_back(std::move(step));
  if (!history.empty()) AddThought(history.back(), step);
}

std::vector<Message> ApplySteps(std::vector<Message> steps) {
  std::vector<Message> history;
  for (Message& step : steps) ApplyStep(history, std::move(step));
  return history;
}

}  // namespace splox::loop

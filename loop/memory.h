// Shortens a chat's history so that it fits the model's context, as the agent's `context_memory`
// setting says. A *cut* is the number of messages to remove from the start.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "loop/message.h"

namespace splox::loop {

struct MemorySettings {
  enum class Strategy { kSummary, kWindow, kOff };

  Strategy strategy = Strategy::kSummary;
  uint64_t context_tokens = 100'000;  // Zero: no limit.
  uint64_t trim_target_percent = 30;
  uint64_t max_messages = 0;  // Zero: no limit.
  uint64_t max_last_images = 8;
  std::string summarize_prompt;
};

// `settings` is Agent::settings, which agent() has already checked.
MemorySettings ReadMemorySettings(std::string_view settings);

// The system prompt of the request for a summary.
std::string SummarizerPrompt(std::string_view rules);

// How many messages at the start have to go, if any. A call and its results stay or go together,
// and the last round always stays.
size_t FindCut(std::span<const Message> history, const MemorySettings& settings);

// The same for a cut after which the history has at most so many tokens and messages.
size_t FindCutKeeping(std::span<const Message> history, uint64_t most_tokens,
                      uint64_t most_messages = UINT64_MAX);

// Drops the first `cut` messages, but keeps the person's message that the remaining ones answer.
void SlideWindow(std::vector<Message>& history, size_t cut);

// Call this when messages have been changed or dropped, since the providers' counts included them.
void ForgetCounts(std::vector<Message>& history);

// Joins the messages into one text for a model that can read `tokens` at a time. Long steps are cut
// to their share of that. Every step stays in the text, which may therefore be much longer.
std::string Transcript(std::span<const Message> messages, uint64_t tokens);

// Adds a stored step to the history. A summary, a thought or an edit changes earlier messages.
void ApplyStep(std::vector<Message>& history, Message step);
std::vector<Message> ApplySteps(std::vector<Message> steps);

}  // namespace splox::loop

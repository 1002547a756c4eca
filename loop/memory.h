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

// A cut of at most half as many messages that also keeps calls with their results, or else zero.
size_t HalveCut(std::span<const Message> history, size_t cut);

// Drops the first `cut` messages, but keeps the user's message that the remaining ones answer.
void SlideWindow(std::vector<Message>& history, size_t cut);

// Joins the messages into one text of at most about `most_bytes`, for the summariser to read.
std::string Transcript(std::span<const Message> messages, size_t most_bytes);

// Adds a stored step to the history. A summary, a thought or an edit changes earlier messages.
void ApplyStep(std::vector<Message>& history, Message step);
std::vector<Message> ApplySteps(std::vector<Message> steps);

// Keeps the newest `most` images, and replaces each older one with a note.
void EvictImages(std::vector<Message>& history, size_t most);

}  // namespace splox::loop

// Keeps a chat's history within what a model can be given: a declaration's `context_memory`.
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

// From an agent's settings, which agent() has checked.
MemorySettings ReadMemorySettings(std::string_view settings);

// The system prompt of the request for a summary.
std::string SummarizerPrompt(std::string_view rules);

// How many messages at the start have to go, if any. A call and its results stay or go together,
// and the last round always stays.
size_t FindCut(std::span<const Message> history, const MemorySettings& settings);

// A cut of at most half as many messages that also keeps calls with their results, or else zero.
size_t HalveCut(std::span<const Message> history, size_t cut);

// Drops the first `cut` messages, except for the user's message that the rest is about.
void SlideWindow(std::vector<Message>& history, size_t cut);

// What the summariser is to read: those messages as one text of about `most_bytes` at most.
std::string Transcript(std::span<const Message> messages, size_t most_bytes);

// Adds a stored step to the history. A summary, a thought or an edit changes what is there.
void ApplyStep(std::vector<Message>& history, Message step);
std::vector<Message> ApplySteps(std::vector<Message> steps);

// Leaves the newest `most` images, and a note for each other.
void EvictImages(std::vector<Message>& history, size_t most);

}  // namespace splox::loop

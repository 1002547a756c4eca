// Builds the extra request that an agent with the `thinking` setting makes before its first round.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "loop/agent.h"
#include "loop/message.h"

namespace splox::loop {

bool ThinksAbout(const Agent& agent, std::string_view message);

std::string ThinkingSystemPrompt(const Agent& agent, std::span<const Tool> tools);

// Returns the whole history as one message, because providers refuse tool calls in a request that
// offers no tools.
Message ThinkingQuestion(std::span<const Message> history, uint64_t most_tokens);

// Appends the thought to the user's message. It cannot be a message of its own: some providers
// refuse two user messages in a row, and some refuse a history that ends with the model's message.
void AddThought(Message& asked, const Message& thought);

}  // namespace splox::loop

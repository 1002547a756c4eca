#include "loop/thinking.h"

#include <algorithm>

#include "base/text.h"
#include "loop/memory.h"
#include "loop/tokens.h"

namespace splox::loop {
namespace {

constexpr char kThinkingPrompt[] =
    "Work out what the user needs, what could go wrong, and which steps to take.";

}  // namespace

bool ThinksAbout(const Agent& agent, std::string_view message) {
  if (!agent.thinking) return false;
  const uint64_t length = CountCharacters(message);
  return length >= agent.thinking->min_input_length;
}

std::string ThinkingSystemPrompt(const Agent& agent, std::span<const Tool> tools) {
  std::string text = DefaultSystemPrompt(agent);
  AddSection(text,
             "# Before you start\n\nDo not answer yet, and call no tool. Write notes, which "
             "you will be given when you start on the user's message.");
  for (const Tool& tool : tools) {
    text += (&tool == tools.data() ? " Your tools will be: " : ", ") + PortableName(tool.name);
  }
  const std::string& prompt = agent.thinking->prompt;
  return text + (tools.empty() ? "\n\n" : ".\n\n") + (prompt.empty() ? kThinkingPrompt : prompt);
}

Message ThinkingQuestion(std::span<const Message> history, uint64_t most_tokens) {
  if (history.size() == 1) return {.text = CutToTokens(history.back().text, most_tokens)};
  const std::string asked = CutToTokens(history.back().text, most_tokens * 2 / 3);
  const uint64_t left = most_tokens - std::min(most_tokens, EstimateTokens(asked));
  return {.text = "The chat so far:\n\n" +
                  CutToTokens(Transcript(history.first(history.size() - 1), left), left) +
                  "The user's new message:\n\n" + asked};
}

void AddThought(Message& asked, const Message& thought) {
  if (thought.text.empty()) return;
  asked.text +=
      "\n\n[Your own notes on this message, which the user did not write:]\n" + thought.text;
}

}  // namespace splox::loop

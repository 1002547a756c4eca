#include "loop/providers/whole_reply.h"

#include "base/ascii.h"

namespace splox::loop {
namespace {

constexpr unsigned kMostContinuations = 3;
constexpr char kGoOn[] =
    "Your reply was cut off at the limit on output tokens. Go on from exactly where it stopped, "
    "even in the middle of a word. Repeat nothing, and add no introduction.";

// A call that was cut off is not continued. Its result tells the model to make smaller calls.
bool IsCutAnswer(const Message& reply) {
  return reply.finish == Message::Finish::kTokenLimit && reply.calls.empty() &&
         reply.media.empty() && !IsBlank(reply.text);
}

}  // namespace

asio::awaitable<Message> AskForWholeReply(Model& model, Prompt prompt, Progress& progress) {
  prompt.purpose = Prompt::Purpose::kRound;
  Message reply = co_await model.Ask(prompt, progress);
  if (!IsCutAnswer(reply)) co_return reply;

  std::vector<Message> messages(prompt.messages.begin(), prompt.messages.end());
  messages.push_back({.role = Message::Role::kAssistant});
  messages.push_back({.text = kGoOn});
  prompt.messages = messages;
  prompt.purpose = Prompt::Purpose::kContinuation;
  for (unsigned asked = 0; asked < kMostContinuations && IsCutAnswer(reply); ++asked) {
    messages[messages.size() - 2].text = reply.text;
    const Usage spent = std::exchange(reply.usage, {});
    co_await progress.Spent(spent);
    Message rest;
    try {
      rest = co_await model.Ask(prompt, progress);
    } catch (const InputRefused& refused) {
      // A shorter history helps only if the history is what fills the window, and not the answer.
      const bool is_crowded_out = refused.cause == InputRefused::Cause::kTooLong &&
                                  spent.input_tokens > spent.output_tokens;
      if (is_crowded_out) throw;
      break;
    }
    const bool is_empty = IsBlank(rest.text) && rest.calls.empty() && rest.media.empty();
    const bool has_ended = rest.finish == Message::Finish::kComplete;
    rest.text.insert(0, reply.text);
    reply = std::move(rest);
    if (!is_empty) continue;
    // Reasoning that has used up the limit would do so again.
    if (!has_ended) break;
    // An empty reply is no sign that the answer was whole.
    reply.finish = Message::Finish::kTokenLimit;
  }
  co_return reply;
}

}  // namespace splox::loop

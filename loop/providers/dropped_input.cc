#include "loop/providers/dropped_input.h"

#include <algorithm>
#include <boost/asio/this_coro.hpp>
#include <cctype>

#include "loop/providers/known_servers.h"

namespace splox::loop {
namespace {

// The smallest window that any version of Ollama has by default.
constexpr uint64_t kSmallestDefaultWindow = 2048;

// Tokenizers split text into words before they merge bytes, and merge at most three digits.
uint64_t FewestTokensOfText(std::string_view text) {
  constexpr size_t kLongestWord = 12;
  constexpr size_t kLongestNumber = 3;
  enum class Class { kSpace, kLetter, kDigit, kMark };
  uint64_t tokens = 0;
  Class last = Class::kSpace;
  size_t length = 0;
  for (const unsigned char byte : text) {
    Class now = Class::kMark;
    if (std::isspace(byte) != 0) now = Class::kSpace;
    if (std::isalpha(byte) != 0 || byte >= 0x80) now = Class::kLetter;
    if (std::isdigit(byte) != 0) now = Class::kDigit;
    // A single mark may join the word after it, as in "_name" or ".h".
    const bool joins = now == Class::kLetter && last == Class::kMark && length == 1;
    const bool is_full = (now == Class::kLetter && length == kLongestWord) ||
                         (now == Class::kDigit && length == kLongestNumber);
    if (now != last || is_full) length = 0;
    if (length == 0 && now != Class::kSpace && !joins) ++tokens;
    // A character outside ASCII is as long as its first byte.
    if ((byte & 0xc0) != 0x80) ++length;
    last = now;
  }
  return tokens;
}

// No text has more tokens than bytes.
uint64_t MostTokens(const Message& message) {
  constexpr uint64_t kMostOfFraming = 64;
  constexpr uint64_t kMostOfImage = 4096;
  uint64_t most = kMostOfFraming + message.text.size() + message.replay.size() +
                  kMostOfImage * message.images.size();
  for (const Call& call : message.calls) {
    most += kMostOfFraming + call.name.size() + call.arguments.size();
  }
  return most;
}

// A count that hardly any tokenizer stays below for this prompt.
uint64_t FewestTokens(const Prompt& prompt) {
  // Schemas and reasoning are left out, because a model's template may leave them out too.
  uint64_t tokens = FewestTokensOfText(prompt.system);
  for (const Tool& tool : prompt.tools) tokens += FewestTokensOfText(tool.description);
  for (const Message& message : prompt.messages) {
    tokens += FewestTokensOfText(message.text);
    for (const Call& call : message.calls) tokens += FewestTokensOfText(call.arguments);
  }
  return tokens;
}

}  // namespace

bool WasInputDropped(const Prompt& prompt, uint64_t counted, uint64_t window) {
  const uint64_t fewest = FewestTokens(prompt);
  if (window > 0 && (fewest > window || counted >= window)) return true;
  if (counted == 0) return false;
  // Ollama drops a message only if that one would not have fitted beside those that it keeps.
  uint64_t largest = 0;
  for (const Message& message : prompt.messages) largest = std::max(largest, MostTokens(message));
  if (counted + largest < (window > 0 ? window : kSmallestDefaultWindow)) return false;
  const bool is_nearly_full = window > 0 && prompt.messages.size() > 1 && counted > window / 10 * 9;
  return is_nearly_full || counted < fewest / 10 * 9;
}

asio::awaitable<std::optional<InputRefused>> FindDroppedInput(HttpClient& http,
                                                              const Provider& provider,
                                                              const Prompt& prompt,
                                                              uint64_t counted) {
  KnownServers& servers = KnownServers::Of(co_await asio::this_coro::executor);
  if (servers.KindOf(provider) != ServerKind::kOllama) co_return std::nullopt;
  const std::string model(prompt.model);
  ServerFacts reported = co_await servers.FactsOf(http, provider, model);
  if (reported.context_tokens == 0) {
    // Ollama tells a model's window only once a request has loaded the model.
    servers.Forget(provider, model);
    reported = co_await servers.FactsOf(http, provider, model);
  }
  const uint64_t window = reported.context_tokens;
  if (!WasInputDropped(prompt, counted, window)) co_return std::nullopt;
  const std::string size = window > 0 ? " of " + std::to_string(window) + " tokens" : "";
  InputRefused refused("the request does not fit Ollama's window" + size + " for \"" + model +
                           "\". Ollama then leaves out messages without saying so, so its reply "
                           "was discarded. " +
                           std::string(FindLocalServer(ServerKind::kOllama)->how_to_widen),
                       InputRefused::Cause::kTooLong);
  refused.window_tokens = window;
  co_return refused;
}

}  // namespace splox::loop

#include "loop/tokens.h"

#include <algorithm>

#include "base/text.h"

namespace splox::loop {
namespace {

// Costs are counted in quarters of a token.
constexpr uint64_t kQuarters = 4;
constexpr uint64_t kTokensAroundACall = 8;
constexpr uint64_t kTokensAroundATool = 10;
constexpr uint64_t kTokensOfAnOmission = 12;

// Replayed reasoning is partly signatures, which providers do not count.
constexpr uint64_t kReplayBytesPerToken = 5;

bool IsLowerCase(unsigned char byte) { return byte >= 'a' && byte <= 'z'; }
bool IsUpperCase(unsigned char byte) { return byte >= 'A' && byte <= 'Z'; }
bool IsNumeral(unsigned char byte) { return byte >= '0' && byte <= '9'; }

// A change of case or between letters and digits starts a new token, which is what makes base64
// and hashes costly. The first byte of a longer character carries that character's cost.
uint64_t QuartersOf(unsigned char before, unsigned char byte) {
  if (IsLowerCase(byte)) return IsNumeral(before) ? 4 : 1;
  if (IsUpperCase(byte)) return IsNumeral(before) || IsLowerCase(before) ? 4 : 1;
  if (IsNumeral(byte)) return IsNumeral(before) ? 2 : 4;
  if (byte == ' ') return 1;
  if (byte < 0x80) return 2;
  if (byte < 0xc0) return 0;
  if (byte < 0xe0) return 2;
  return byte < 0xf0 ? 4 : 8;
}

}  // namespace

uint64_t EstimateTokens(std::string_view text) {
  uint64_t quarters = 0;
  char before = 0;
  for (const char byte : text) {
    quarters += QuartersOf(before, byte);
    before = byte;
  }
  return quarters / kQuarters;
}

uint64_t EstimateTokens(const Message& message) {
  size_t bytes = message.text.size(), replay_bytes = message.replay.size();
  for (const Call& call : message.calls) {
    bytes += call.name.size() + call.arguments.size();
    replay_bytes += call.replay.size();
  }
  if (message.estimate.bytes != bytes) {
    message.estimate = {bytes, EstimateTokens(message.text)};
    for (const Call& call : message.calls)
      message.estimate.tokens += EstimateTokens(call.name) + EstimateTokens(call.arguments);
  }
  const uint64_t tokens = 1 + message.estimate.tokens + message.calls.size() * kTokensAroundACall +
                          message.images.size() * kTokensPerImage +
                          replay_bytes / kReplayBytesPerToken;
  return message.role == Message::Role::kTool ? tokens + kTokensAroundACall : tokens;
}

uint64_t EstimateTokens(std::span<const Message> messages) {
  uint64_t tokens = 0;
  for (const Message& message : messages) tokens += EstimateTokens(message);
  return tokens;
}

uint64_t EstimateTokens(std::span<const Tool> tools) {
  uint64_t tokens = 0;
  for (const Tool& tool : tools) {
    tokens += kTokensAroundATool + EstimateTokens(tool.name) + EstimateTokens(tool.description) +
              EstimateTokens(tool.input_schema);
  }
  return tokens;
}

std::string_view FirstTokens(std::string_view text, uint64_t tokens) {
  uint64_t quarters = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    quarters += QuartersOf(at > 0 ? text[at - 1] : 0, text[at]);
    if (quarters / kQuarters > tokens) return text.substr(0, CharacterStart(text, at));
  }
  return text;
}

std::string_view LastTokens(std::string_view text, uint64_t tokens) {
  uint64_t quarters = 0;
  for (size_t at = text.size(); at-- > 0;) {
    quarters += QuartersOf(at > 0 ? text[at - 1] : 0, text[at]);
    if (quarters / kQuarters > tokens) return WithoutCutStart(text.substr(at + 1));
  }
  return text;
}

std::string CutToTokens(std::string_view text, uint64_t tokens, std::string_view advice) {
  if (FirstTokens(text, tokens).size() == text.size()) return std::string(text);
  const uint64_t kept = tokens - std::min(tokens, kTokensOfAnOmission + EstimateTokens(advice));
  const std::string_view head = FirstTokens(text, kept / 2);
  const std::string_view tail = LastTokens(text.substr(head.size()), kept / 2);
  return std::string(head)
      .append("\n[" + std::to_string(text.size() - head.size() - tail.size()) + " bytes omitted")
      .append(advice.empty() ? "" : ". ")
      .append(advice)
      .append("]\n")
      .append(tail);
}

}  // namespace splox::loop

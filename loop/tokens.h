// Estimates how many tokens a model makes of a text. Tokenizers differ, so callers correct the
// estimates with the counts that a provider reports.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "loop/message.h"
#include "loop/toolbox.h"

namespace splox::loop {

inline constexpr uint64_t kTokensPerImage = 1500;

// Prose has about four bytes a token. Digits, punctuation, base64 and other scripts have fewer.
uint64_t EstimateTokens(std::string_view text);
uint64_t EstimateTokens(const Message& message);
uint64_t EstimateTokens(std::span<const Message> messages);
uint64_t EstimateTokens(std::span<const Tool> tools);

// The longest start, or end, of `text` that has at most about `tokens`. No character is split.
std::string_view FirstTokens(std::string_view text, uint64_t tokens);
std::string_view LastTokens(std::string_view text, uint64_t tokens);

// Cuts the middle out of a text of more than `tokens`. A note in its place says how much is
// missing, and ends with `advice`.
std::string CutToTokens(std::string_view text, uint64_t tokens, std::string_view advice = "");

}  // namespace splox::loop

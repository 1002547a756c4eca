#include "loop/providers/refused_input.h"

#include <algorithm>

namespace splox::loop {
namespace {

// The patterns are matched against text in lower case. tests/loop/refusals_test.cc has the
// sentences that they come from.
constexpr char kTooLongWords[] =
    "context.?(length|window).?exceeded|exceed_context_size|request_too_large|"
    "string_above_max_length|maximum (context|prompt|model) length|"
    "(prompt|input|request)( is| token length)? too (long|large)|"
    "(exceed|(longer|greater|larger) than).{0,60}context[ _](length|size|window|limit)|"
    "context (size|window|length).{0,20}exceed|(input|prompt) token count.{0,40}exceed|"
    "input (length|tokens).{0,40}exceed|reduce the length of the messages|model token limit|"
    "tokens when context|`inputs` (tokens|must have)|range of input length|exceeds max length|"
    "too many (input tokens|total text bytes)|(payload|entity|body)( size| is)? (too "
    "large|exceeds)";

constexpr char kImageWords[] =
    R"(image|\bvision\b|multi-?modal|mmproj|inline_?data|mime.?type|content\W+must be a string)";

constexpr char kFilterWords[] =
    "content.?(filter|policy|management)|responsibleai|usage (polic|guidelines)|was flagged|"
    "content exists risk|considered high risk|inappropriate content|data_?inspection_?failed|"
    "new_sensitive|sensitive content|safety reasons|cyber_policy";

// A request that is larger than a whole minute's allowance never passes, however long one waits.
constexpr char kOverAllowance[] = R"(request too large.{0,200}limit \d+, requested \d+)";
constexpr char kRateLimitWords[] = "rate.?limit|too many requests|throttl|quota";

// In each list the first pattern that matches gives the number.
constexpr const char* kWindowTokens[] = {
    R"(n_ctx[=:] ?(\d+))",
    R"(maximum (?:context|prompt|model|allowed|allowed input) length(?: is| of|:)? \(?(\d+))",
    R"(context (?:length|size|window)(?: is| of)?(?: only)? \(?(\d+))",
    R"((\d+) maximum)",
    R"(\+ \d+ > (\d+))",
    R"(tokens allowed \(?(\d+))",
    R"(must (?:be <=|have less than) (\d+))",
    R"(input length should be \[1, ?(\d+))",
    R"(limit(?: is| of|:)? (\d++)(?! ?(?:bytes|[km]i?b)))"};
constexpr const char* kPromptTokens[] = {
    R"(n_(?:prompt_tokens=|keep: ?)(\d+))", R"((?:too long:|given:|current length is) (\d+))",
    R"((?:resulted in|contains|has|keep the first)(?: at least)? (\d+) (?:input )?tokens)",
    R"((?:token count|input|request|prompt|input length)(?: of)? \(?(?:length )?(\d+))",
    R"((\d+) \+ \d+ >)"};
constexpr const char* kTotalTokens[] = {
    R"(requested(?: about| a total of|:)? (\d+)(?!\d| output))"};
constexpr const char* kOutputTokens[] = {
    R"((\d+) (?:tokens )?(?:in|for) the (?:completion|output))",
    R"((\d+) (?:output tokens|`max_new_tokens`))", R"(\+ (\d+) >)", R"(too large: (\d+))"};

// A reply needs this many tokens, or an eighth of a small window. With less, the chat must shrink.
constexpr uint64_t kLeastOutputRoom = 4096;
constexpr uint64_t kRoomMargin = 32;

// The tokens that a refusal mentions. Zero stands for a number that it does not give.
struct ToldTokens {
  uint64_t window = 0;
  uint64_t prompt = 0;
  uint64_t output = 0;
};

ToldTokens ReadToldTokens(const ProviderFailure& failure, uint64_t output_limit) {
  ToldTokens told{failure.Number(kWindowTokens), failure.Number(kPromptTokens),
                  failure.Number(kOutputTokens)};
  if (const uint64_t total = failure.Number(kTotalTokens); total > 0) {
    if (told.output == 0 && output_limit < total) told.output = output_limit;
    if (told.output < total) told.prompt = total - told.output;
  }
  return told;
}

bool IsAboutAccount(const ProviderFailure& failure) {
  return failure.status == 401 || failure.status == 402 || failure.status == 429 ||
         failure.Says(kRateLimitWords);
}

bool IsTooLong(const ProviderFailure& failure) {
  if (failure.status == 413 || failure.Says(kOverAllowance)) return true;
  return !IsAboutAccount(failure) && failure.Says(kTooLongWords);
}

}  // namespace

std::optional<InputRefused> FindRefusedInput(const ProviderFailure& failure,
                                             const std::string& reason, bool has_images,
                                             uint64_t output_limit) {
  using Cause = InputRefused::Cause;
  if (IsTooLong(failure)) {
    const ToldTokens told = ReadToldTokens(failure, output_limit);
    InputRefused refused(reason, Cause::kTooLong);
    refused.window_tokens = told.window;
    refused.request_tokens = told.prompt;
    return refused;
  }
  if (IsAboutAccount(failure)) return std::nullopt;
  if (has_images && failure.BlamesRequest() && failure.Says(kImageWords)) {
    return InputRefused(reason, Cause::kImage);
  }
  const bool is_filtered = failure.Says(kFilterWords) && failure.status <= 500;
  if (is_filtered) return InputRefused(reason, Cause::kContent);
  return std::nullopt;
}

uint64_t FindOutputRoom(const ProviderFailure& failure, uint64_t output_limit) {
  if (!IsTooLong(failure)) return 0;
  const auto [window, prompt, output] = ReadToldTokens(failure, output_limit);
  if (output == 0 || prompt + kRoomMargin >= window) return 0;
  // vLLM stops counting at the first token that does not fit, so the room has to be searched for.
  const bool is_counted = prompt > 0 && !failure.Says("contains at least");
  const uint64_t room = is_counted ? window - prompt - kRoomMargin : std::min(output, window) / 2;
  const bool is_lower = room < output && (output_limit == 0 || room < output_limit);
  return is_lower && room >= std::min(kLeastOutputRoom, window / 8) ? room : 0;
}

}  // namespace splox::loop

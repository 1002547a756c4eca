#include "loop/providers/failure.h"

#include <curl/curl.h>

#include <algorithm>
#include <ctime>
#include <random>

#include "base/parse_number.h"
#include "loop/json.h"
#include "loop/providers/dialect.h"

namespace splox::loop {
namespace {

using std::chrono::milliseconds;

// Codes and types of errors that waiting does not cure, whatever their HTTP status.
constexpr std::string_view kPermanentCodes[] = {"insufficient_quota", "context_length_exceeded"};

// More permanent errors, for a stream that fails after HTTP 200 and so has no status to judge by.
constexpr std::string_view kPermanentInStream[] = {
    "invalid_request_error", "authentication_error", "permission_error", "not_found_error",
    "billing_error",         "request_too_large",    "invalid_prompt",   "invalid_image"};

struct Advice {
  int first_status;
  int last_status;
  const char* text;
};

constexpr Advice kAdvice[] = {
    {200, 299, "Check base_url and api"},
    {300, 399, "Redirects are not followed: put the final address in base_url"},
    {401, 401, "Check the key that api_key_env or api_key_file names"},
    {404, 405, "Check the model's name, and base_url"},
};

bool IsTransientStatus(int64_t status) {
  return status == 408 || status == 409 || status == 429 || status >= 500;
}

bool IsOneOf(const Json& error, std::span<const std::string_view> codes) {
  return std::ranges::any_of(codes, [&](std::string_view code) {
    return TextMember(error, "code") == code || TextMember(error, "type") == code;
  });
}

std::string OwnWords(const Json& parsed, std::string_view body) {
  const Json& error = Member(parsed, "error");
  // OpenRouter's message is generic, and the words of the provider behind it are here.
  const std::string& upstream = TextMember(Member(error, "metadata"), "raw");
  for (const std::string* text : {&TextMember(error, "message"), &TextMember(parsed, "error"),
                                  &TextMember(parsed, "message"), &TextMember(parsed, "detail")}) {
    if (!text->empty()) return upstream.empty() ? *text : *text + ": " + upstream;
  }
  return std::string(body.substr(0, body.find_last_not_of(" \r\n") + 1));
}

std::optional<milliseconds> ReadDelay(const std::string& text, double unit_ms) {
  constexpr double kYearMs = 365 * 86400e3;
  const double number = ParseNumber<double>(text).value_or(-1);
  if (!(number >= 0)) return std::nullopt;
  return milliseconds(static_cast<int64_t>(std::min(number * unit_ms, kYearMs)));
}

// Gemini gives the delay in the body, as "retryDelay": "1.5s".
std::optional<milliseconds> RetryDelay(const Json& error) {
  for (const Json& detail : Member(error, "details")) {
    const std::string& delay = TextMember(detail, "retryDelay");
    if (delay.ends_with('s')) return ReadDelay(delay.substr(0, delay.size() - 1), 1000);
  }
  return std::nullopt;
}

std::optional<milliseconds> RetryAfter(const Refusal& refusal) {
  if (const auto delay = ReadDelay(refusal.retry_after_ms, 1)) return delay;
  if (const auto delay = ReadDelay(refusal.retry_after, 1000)) return delay;
  const time_t date = curl_getdate(refusal.retry_after.c_str(), nullptr);
  if (date < 0) return std::nullopt;
  return std::chrono::seconds(std::max<time_t>(date - time(nullptr), 0));
}

}  // namespace

ProviderFailure ExplainRefusal(const Refusal& refusal) {
  const Json parsed = ParseJsonOrNull(refusal.body);
  const Json& error = Member(parsed, "error");
  const bool success = refusal.status / 100 == 2;
  if (success && !error.is_null()) return ExplainStreamError(refusal.body);

  const std::string words = OwnWords(parsed, refusal.body);
  ProviderFailure failure("answered HTTP " + std::to_string(refusal.status) +
                              (success ? " without an event stream" : "") +
                              (words.empty() ? "" : ": " + words),
                          IsTransientStatus(refusal.status) && !IsOneOf(error, kPermanentCodes));
  if (refusal.should_retry == "true") failure.transient = true;
  if (refusal.should_retry == "false") failure.transient = false;
  failure.retry_after = RetryAfter(refusal);
  if (!failure.retry_after) failure.retry_after = RetryDelay(error);
  for (const auto& [first, last, text] : kAdvice) {
    if (refusal.status >= first && refusal.status <= last) failure.advice = text;
  }
  return failure;
}

ProviderFailure ExplainStreamError(std::string_view body) {
  const Json parsed = ParseJsonOrNull(body);
  const Json& error = Member(parsed, "error").is_object() ? Member(parsed, "error") : parsed;
  const Json& status = Member(error, "code");
  const bool transient = status.is_number_integer() ? IsTransientStatus(status.get<int64_t>())
                                                    : !IsOneOf(error, kPermanentInStream);
  ProviderFailure failure("reported an error: " + OwnWords(parsed, body),
                          transient && !IsOneOf(error, kPermanentCodes));
  failure.retry_after = RetryDelay(error);
  return failure;
}

ProviderFailure ReplyTooLarge() {
  return {"sent a reply of more than " + std::to_string(kMaxReplyBytes >> 20) + " MiB or " +
              std::to_string(kMaxCallsPerReply) + " calls",
          false};
}

milliseconds Backoff(unsigned attempt) {
  const int longest = 500 << std::min(attempt - 1, 4U);
  std::random_device random;
  return milliseconds(std::uniform_int_distribution(longest * 3 / 4, longest)(random));
}

}  // namespace splox::loop

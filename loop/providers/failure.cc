#include "loop/providers/failure.h"

#include <curl/curl.h>

#include <algorithm>
#include <ctime>
#include <random>

#include "base/ascii.h"
#include "base/parse_number.h"
#include "loop/json.h"
#include "loop/pattern.h"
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

// Groq refuses with these when its model has written a broken call, which another attempt may not.
constexpr std::string_view kSlipCodes[] = {"tool_use_failed", "output_parse_failed"};

// Servers for local models answer HTTP 500 to requests that they can never serve.
constexpr char kLastingWords[] =
    "not support|unsupported|invalid|missing data required|must alternate|unknown format|"
    "failed to (load|decode|process)|cannot identify";

constexpr size_t kMaxWordingBytes = 2000;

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

std::string WordingOf(const Json& parsed, std::string_view body) {
  const Json& error = Member(parsed, "error").is_object() ? Member(parsed, "error") : parsed;
  if (IsOneOf(error, kSlipCodes)) return "";
  std::string wording = OwnWords(parsed, body).substr(0, kMaxWordingBytes);
  for (const char* key : {"code", "type", "param", "n_ctx", "n_prompt_tokens"}) {
    const Json& value = Member(error, key);
    if (value.is_null()) continue;
    const std::string text = value.is_string() ? value.get<std::string>() : DumpJson(value);
    wording.append(" ").append(key).append("=").append(text, 0, kMaxWordingBytes);
  }
  std::ranges::replace_if(
      wording, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, ' ');
  return Lowercase(wording);
}

std::optional<std::string_view> FindInWording(std::string_view pattern, std::string_view wording) {
  return FindPattern(pattern, wording, std::chrono::steady_clock::time_point::max());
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

bool ProviderFailure::Says(std::string_view pattern) const {
  return FindInWording(pattern, wording).has_value();
}

uint64_t ProviderFailure::Number(std::span<const char* const> patterns) const {
  for (const char* pattern : patterns) {
    const auto digits = FindInWording(pattern, wording);
    if (digits) return ParseNumber<uint32_t>(*digits).value_or(0);
  }
  return 0;
}

bool ProviderFailure::BlamesRequest() const {
  if (status == 401 || status == 402 || status == 429 || status > 500) return false;
  return !transient || Says(kLastingWords);
}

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
  failure.status = refusal.status;
  failure.wording = WordingOf(parsed, refusal.body);
  failure.transient |= IsOneOf(error, kSlipCodes);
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
  if (status.is_number_integer()) failure.status = status.get<int64_t>();
  failure.wording = WordingOf(parsed, body);
  failure.transient |= IsOneOf(error, kSlipCodes);
  failure.retry_after = RetryDelay(error);
  return failure;
}

ProviderFailure ReplyTooLarge() {
  return {"sent a reply of more than " + std::to_string(kMaxReplyBytes >> 20) + " MiB or " +
              std::to_string(kMaxCallsPerReply) + " calls",
          false};
}

ProviderFailure WindowFilled(const Usage& usage) {
  ProviderFailure failure("stopped its reply, because the model's context window is full", false);
  failure.wording =
      "code=context_length_exceeded n_prompt_tokens=" + std::to_string(usage.input_tokens) +
      " n_ctx=" + std::to_string(usage.input_tokens + usage.output_tokens);
  return failure;
}

ProviderFailure PromptBlocked(const std::string& how) {
  ProviderFailure failure(how, false);
  failure.wording = "code=content_filter";
  return failure;
}

milliseconds Backoff(unsigned attempt) {
  const int longest = 500 << std::min(attempt - 1, 4U);
  std::random_device random;
  return milliseconds(std::uniform_int_distribution(longest * 3 / 4, longest)(random));
}

}  // namespace splox::loop

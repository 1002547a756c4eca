// Why a request to a provider failed, and whether and when to try again.
#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "loop/message.h"

namespace splox::loop {

// The message continues a sentence that starts with the provider's name. It may contain the API
// key.
struct ProviderFailure : std::runtime_error {
  ProviderFailure(const std::string& what, bool transient, std::string advice = "")
      : runtime_error(what), transient(transient), advice(std::move(advice)) {}

  // Whether the regular expression matches a part of `wording`.
  bool Says(std::string_view pattern) const;

  // Returns the number in the group of the first pattern that matches `wording`, or else zero.
  uint64_t Number(std::span<const char* const> patterns) const;

  // Whether the provider finds fault with the request, and not with the account or with itself.
  bool BlamesRequest() const;

  bool transient;
  std::string advice;
  std::optional<std::chrono::milliseconds> retry_after;
  int64_t status = 0;  // The HTTP status, or the one that an error in a stream gives. May be zero.

  // The provider's own message in lower-case ASCII, followed by fields such as "code=...". It is
  // empty unless the provider has reported an error.
  std::string wording;
};

// A response that is not a stream of events.
struct Refusal {
  int status = 0;
  std::string body;
  std::string retry_after;  // This and the next two are headers.
  std::string retry_after_ms;
  std::string should_retry;
};

ProviderFailure ExplainRefusal(const Refusal& refusal);

// `body` is JSON with an "error", sent after HTTP 200.
ProviderFailure ExplainStreamError(std::string_view body);

ProviderFailure ReplyTooLarge();

// The model has run into the end of its window while it wrote.
ProviderFailure WindowFilled(const Usage& usage);

// A filter has let the model write nothing. `how` continues the sentence, like any failure's text.
ProviderFailure PromptBlocked(const std::string& how);

// How long to wait after attempt number `attempt`, if the provider does not say.
std::chrono::milliseconds Backoff(unsigned attempt);

}  // namespace splox::loop

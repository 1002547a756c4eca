// Why a request to a provider failed, and whether and when to try again.
#pragma once

#include <chrono>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace splox::loop {

// The message continues a sentence that starts with the provider's name. It may contain the API
// key.
struct ProviderFailure : std::runtime_error {
  ProviderFailure(const std::string& what, bool transient, std::string advice = "")
      : runtime_error(what), transient(transient), advice(std::move(advice)) {}

  bool transient;
  std::string advice;
  std::optional<std::chrono::milliseconds> retry_after;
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

// How long to wait after attempt number `attempt`, if the provider does not say.
std::chrono::milliseconds Backoff(unsigned attempt);

}  // namespace splox::loop

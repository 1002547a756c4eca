// Matches the regular expressions that JSON schemas contain, and those that recognise a provider's
// errors.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>

namespace splox::loop {

// Whether `pattern` matches anywhere in `text`. Throws if it is no regular expression, or if the
// search is not over by the deadline.
bool MatchesPattern(std::string_view pattern, std::string_view text,
                    std::chrono::steady_clock::time_point deadline);

// Like MatchesPattern, but returns what the first group has matched. That is empty text if the
// pattern has no group.
std::optional<std::string_view> FindPattern(std::string_view pattern, std::string_view text,
                                            std::chrono::steady_clock::time_point deadline);

}  // namespace splox::loop

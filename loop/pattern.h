// Matches the regular expressions that JSON schemas contain.
#pragma once

#include <chrono>
#include <string_view>

namespace splox::loop {

// Whether `pattern` matches anywhere in `text`. Throws if it is no regular expression, or if the
// search is not over by the deadline.
bool MatchesPattern(std::string_view pattern, std::string_view text,
                    std::chrono::steady_clock::time_point deadline);

}  // namespace splox::loop

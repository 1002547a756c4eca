// Helpers for error messages that quote what a user wrote, or suggest a correction.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace splox {

// The candidate that is fewest edits away. Empty if there are none.
std::string Nearest(std::string_view word, const std::vector<std::string>& candidates);

// Returns " Did you mean "NEAREST"?" if the nearest candidate is close enough for `word` to be a
// typo, and otherwise an empty string.
std::string Suggestion(std::string_view word, const std::vector<std::string>& candidates);

// Abbreviate shortens a long text. Quoted does the same, and puts the result in quotes.
std::string Abbreviate(std::string_view text);
std::string Quoted(std::string_view text);

std::string Join(const std::vector<std::string>& words, std::string_view separator = ", ");

template <typename Map>
std::vector<std::string> KeysOf(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

}  // namespace splox

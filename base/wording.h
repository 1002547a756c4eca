// Users' words in the node's messages.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace splox {

// The candidate that is fewest edits away. Empty if there are none.
std::string Nearest(std::string_view word, const std::vector<std::string>& candidates);

// " Did you mean "NEAREST"?" if that is close enough to be a typo, else nothing.
std::string Suggestion(std::string_view word, const std::vector<std::string>& candidates);

// Cut if it is long, and then in quotes.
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

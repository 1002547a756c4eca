// Cutting a text into pieces. Join() in base/wording.h puts them together.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace splox {

// Each piece ends at `end`, or with the text. So "a,,b," gives "a", "" and "b".
inline std::vector<std::string> Split(std::string_view text, char end) {
  std::vector<std::string> pieces;
  while (!text.empty()) {
    pieces.emplace_back(text.substr(0, text.find(end)));
    text.remove_prefix(std::min(text.size(), pieces.back().size() + 1));
  }
  return pieces;
}

// The pieces between any of the bytes in `separators`, without the empty ones.
inline std::vector<std::string> SplitWords(std::string_view text, std::string_view separators) {
  std::vector<std::string> words;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find_first_of(separators, start), text.size());
    if (end > start) words.emplace_back(text.substr(start, end - start));
  }
  return words;
}

}  // namespace splox

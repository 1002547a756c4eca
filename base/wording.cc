#include "base/wording.h"

#include <algorithm>

#include "base/edit_distance.h"
#include "base/text.h"

namespace splox {
namespace {

constexpr size_t kLongestShown = 100;

size_t EditDistance(std::string_view a, std::string_view b) {
  return EditsBetween(a.substr(0, kLongestShown), b.substr(0, kLongestShown));
}

}  // namespace

std::string Nearest(std::string_view word, const std::vector<std::string>& candidates) {
  const auto nearest = std::ranges::min_element(
      candidates, {}, [word](const std::string& other) { return EditDistance(word, other); });
  return nearest == candidates.end() ? "" : *nearest;
}

std::string Suggestion(std::string_view word, const std::vector<std::string>& candidates) {
  const std::string nearest = Nearest(word, candidates);
  if (nearest.empty() || EditDistance(word, nearest) > 1 + word.size() / 4) return "";
  return " Did you mean " + Quoted(nearest) + "?";
}

std::string Abbreviate(std::string_view text) {
  if (text.size() <= kLongestShown) return std::string(text);
  return std::string(text.substr(0, CharacterStart(text, kLongestShown))) + "...";
}

std::string Quoted(std::string_view text) { return "\"" + Abbreviate(text) + "\""; }

std::string Join(const std::vector<std::string>& words, std::string_view separator) {
  std::string joined;
  for (const std::string& word : words) {
    joined.append(&word == words.data() ? "" : separator).append(word);
  }
  return joined;
}

}  // namespace splox

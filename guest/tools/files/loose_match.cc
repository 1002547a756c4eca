#include "guest/tools/files/loose_match.h"

#include <algorithm>
#include <utility>

#include "base/edit_distance.h"
#include "base/text.h"
#include "guest/tools/files/lines.h"

namespace splox::jail {
namespace {

constexpr size_t kLongestComparedLine = 1000;
// A step costs about as much as comparing a byte.
constexpr int64_t kMostSearchSteps = 300'000'000;
constexpr int64_t kStepsOfALine = 16;

SplitLine LineAt(std::string_view text, size_t at) {
  const std::string_view line = text.substr(at, NextLine(text, at) - at);
  const size_t ending = line.ends_with("\r\n") ? 2 : line.ends_with('\n') ? 1 : 0;
  SplitLine split{.whole = line.substr(0, line.size() - ending),
                  .end = line.substr(line.size() - ending)};
  const size_t first = split.whole.find_first_not_of(" \t");
  if (first == std::string_view::npos) return split;
  split.indent = split.whole.substr(0, first);
  split.body = split.whole.substr(first, split.whole.find_last_not_of(" \t") + 1 - first);
  return split;
}

class LooseSearch {
 public:
  LooseSearch(std::string_view text, std::span<const SplitLine> wanted)
      : text_(text), wanted_(wanted) {}

  std::vector<Span> Find(bool by_anchors) {
    std::vector<Span> places;
    size_t at = text_.size() - WithoutBom(text_).size();
    for (; at < text_.size() && places.size() <= kMostMatches; at = NextLine(text_, at)) {
      if (const size_t end = EndOfMatch(at, by_anchors)) places.push_back({at, end});
      if (steps_left_ < 0) return {};
    }
    return places;
  }

 private:
  // Zero if no match starts at `at`.
  size_t EndOfMatch(size_t at, bool by_anchors) {
    for (size_t i = 0; i < wanted_.size(); ++i) {
      if (at == text_.size() || steps_left_ < 0) return 0;
      const SplitLine line = LineAt(text_, at);
      if (i > 0) steps_left_ -= kStepsOfALine + std::ssize(line.whole);
      const bool may_differ = by_anchors && i > 0 && i + 1 < wanted_.size();
      if (line.body != wanted_[i].body && !(may_differ && AreAlike(line.body, wanted_[i].body)))
        return 0;
      at += line.whole.size() + line.end.size();
    }
    return at;
  }

  // Two lines are alike if at most a third of the longer one differs.
  bool AreAlike(std::string_view a, std::string_view b) {
    const size_t longer = std::max(a.size(), b.size());
    if (longer > kLongestComparedLine) return false;
    steps_left_ -= std::ssize(a) * std::ssize(b);
    return 3 * EditsBetween(a, b) <= longer;
  }

  std::string_view text_;
  std::span<const SplitLine> wanted_;
  int64_t steps_left_ = kMostSearchSteps;
};

}  // namespace

std::vector<SplitLine> SplitLines(std::string_view text) {
  std::vector<SplitLine> lines{LineAt(text, 0)};
  for (size_t at = 0; !lines.back().end.empty();) {
    at = NextLine(text, at);
    lines.push_back(LineAt(text, at));
  }
  return lines;
}

LooseMatches FindLoosely(std::string_view text, std::span<const SplitLine> wanted) {
  LooseSearch search(text, wanted);
  std::vector<Span> places = search.Find(/*by_anchors=*/false);
  if (!places.empty() || wanted.size() < 3) return {std::move(places)};
  return {search.Find(/*by_anchors=*/true), true};
}

}  // namespace splox::jail

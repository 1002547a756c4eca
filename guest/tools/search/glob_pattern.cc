#include "guest/tools/search/glob_pattern.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/errors.h"

namespace splox::jail {
namespace {

using Words = std::vector<std::string>;

constexpr size_t kMostPatternBytes = 4096;
constexpr size_t kMostAlternatives = 256;

void ExpandBraces(const std::string& pattern, Words& expanded) {
  std::vector<size_t> marks;  // The first outermost brace and its commas.
  size_t depth = 0;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const char c = pattern[at];
    if (c == '\\') ++at;
    if ((c == '{' && ++depth == 1) || (c == ',' && depth == 1)) marks.push_back(at);
    if (c != '}' || depth == 0 || --depth > 0) continue;
    if (marks.size() == 1) {  // As in a shell, braces without a comma are part of a name.
      marks.clear();
      continue;
    }
    marks.push_back(at);
    for (size_t i = 1; i < marks.size(); ++i) {
      const std::string choice = pattern.substr(marks[i - 1] + 1, marks[i] - marks[i - 1] - 1);
      ExpandBraces(pattern.substr(0, marks[0]).append(choice).append(pattern, at + 1), expanded);
    }
    return;
  }
  if (depth > 0) Fail("the glob has a { without its }. Write \\{ for the character itself.");
  if (expanded.size() == kMostAlternatives) Fail("the glob has more than 256 alternatives.");
  expanded.push_back(pattern);
}

Words PathParts(std::string_view path) {
  Words parts;
  for (size_t at = 0, end; at < path.size(); at = end + 1) {
    end = std::min(path.find('/', at), path.size());
    const std::string_view part = path.substr(at, end - at);
    if (!part.empty() && part != ".") parts.emplace_back(part);
  }
  return parts;
}

// After a mismatch only the last ** has to try a longer stretch.
bool Fits(const Words& pattern, const Words& path) {
  size_t p = 0, n = 0, after_stars = 0, stretch_end = 0;
  while (n < path.size()) {
    if (p < pattern.size() && pattern[p] == "**") {
      after_stars = ++p;
      stretch_end = n;
    } else if (p < pattern.size() &&
               (pattern[p] == path[n] || fnmatch(pattern[p].c_str(), path[n].c_str(), 0) == 0)) {
      ++p;
      ++n;
    } else if (after_stars > 0) {
      p = after_stars;
      n = ++stretch_end;
    } else {
      return false;
    }
  }
  return p == pattern.size();
}

}  // namespace

GlobPattern::GlobPattern(std::string_view pattern) : negated_(pattern.starts_with('!')) {
  if (pattern.size() > kMostPatternBytes) Fail("the glob is longer than 4096 bytes.");
  if (pattern.find('\0') != std::string_view::npos)
    Fail("the glob holds a NUL, which no path can.");
  Words expanded;
  ExpandBraces(std::string(pattern.substr(negated_ ? 1 : 0)), expanded);
  for (std::string& each : expanded) {
    if (each.find('/') >= each.size() - 1) each.insert(0, "**/");
    if (each.ends_with('/')) each += "**";
    alternatives_.push_back(PathParts(each));
    if (!negated_) continue;
    // As in .gitignore, leaving out a directory leaves out its files.
    alternatives_.push_back(PathParts(each + "/**"));
  }
}

bool GlobPattern::Matches(std::string_view path) const {
  const Words parts = PathParts(path);
  const auto fits = [&](const Words& pattern) { return Fits(pattern, parts); };
  return std::ranges::any_of(alternatives_, fits) != negated_;
}

Words GlobPattern::Names() const {
  const auto is_plain = [](unsigned char c) {
    return isalnum(c) || c == '.' || c == '*' || c == '_';
  };
  Words names;
  for (const Words& pattern : alternatives_) {
    if (negated_ || pattern.empty() || !std::ranges::all_of(pattern.back(), is_plain) ||
        pattern.back().find("**") != std::string::npos) {
      return {};
    }
    names.push_back(pattern.back());
  }
  return names;
}

}  // namespace splox::jail

#include "cli/dockerfile/ignore.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>

#include "base/ascii.h"
#include "base/split.h"
#include "base/text.h"

namespace splox::cli::dockerfile {
namespace {

bool MatchesStart(const std::vector<std::string>& pattern, const std::vector<std::string>& path) {
  // `reached[n]` says whether the pattern so far matches the first n parts of the path.
  std::vector<bool> reached(path.size() + 1);
  reached[0] = true;
  for (const std::string& part : pattern) {
    std::vector<bool> next(reached.size());
    for (size_t n = 0; n < reached.size(); ++n) {
      if (part == "**") {
        next[n] = reached[n] || (n > 0 && next[n - 1]);
      } else {
        next[n] = n > 0 && reached[n - 1] && fnmatch(part.c_str(), path[n - 1].c_str(), 0) == 0;
      }
    }
    reached = std::move(next);
  }
  return std::ranges::count(reached, true) > 0;
}

}  // namespace

Ignore::Ignore(std::string_view saved) {
  for (const std::string& line : SplitWords(WithoutBom(saved), "\r\n")) {
    if (line.starts_with('#')) continue;
    Pattern pattern{.is_exception = TrimmedView(line).starts_with('!')};
    const std::filesystem::path path =
        "/" + Trimmed(TrimmedView(line).substr(pattern.is_exception ? 1 : 0));
    for (const std::string& part : SplitWords(path.lexically_normal().native(), "/")) {
      if (part.starts_with("**") && part != "**") pattern.parts.emplace_back("**");
      pattern.parts.push_back(part);
    }
    // At the end, ** stands for what is in a directory, and not for the directory.
    if (!pattern.parts.empty() && pattern.parts.back() == "**") pattern.parts.back() = "*";
    if (!pattern.parts.empty()) patterns_.push_back(std::move(pattern));
  }
}

bool Ignore::LeavesOut(const std::string& path) const {
  const std::vector<std::string> parts = SplitWords(path, "/");
  const auto last = std::find_if(patterns_.rbegin(), patterns_.rend(), [&](const Pattern& pattern) {
    return MatchesStart(pattern.parts, parts);
  });
  return last != patterns_.rend() && !last->is_exception;
}

bool Ignore::has_exceptions() const {
  return std::ranges::any_of(patterns_, &Pattern::is_exception);
}

}  // namespace splox::cli::dockerfile

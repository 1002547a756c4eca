// Matches paths against the globs that the search tools take.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace splox::jail {

// A pattern as in .gitignore, plus {a,b}. Ripgrep's own --glob is not used, because it would also
// match ignored files.
class GlobPattern {
 public:
  // A leading ! negates the pattern. A pattern without a / matches a file's name at any depth.
  explicit GlobPattern(std::string_view pattern);

  // `path` is relative, without "./".
  bool Matches(std::string_view path) const;

  // Returns simple patterns such that every matching file's name fits one of them. Empty if there
  // are no such patterns.
  std::vector<std::string> Names() const;

 private:
  bool negated_;
  std::vector<std::vector<std::string>> alternatives_;  // Each split at its slashes.
};

}  // namespace splox::jail

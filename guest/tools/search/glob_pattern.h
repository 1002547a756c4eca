#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace splox::jail {

// A pattern as in .gitignore, with {a,b}. Ripgrep's own --glob would bring back what is ignored.
class GlobPattern {
 public:
  // A leading ! turns it around. Without a /, it is about a file's name, at any depth.
  explicit GlobPattern(std::string_view pattern);

  // `path` is relative, without "./".
  bool Matches(std::string_view path) const;

  // Simple patterns, one of which the name of every match fits. Empty if there are none such.
  std::vector<std::string> Names() const;

 private:
  bool negated_;
  std::vector<std::vector<std::string>> alternatives_;  // Each split at its slashes.
};

}  // namespace splox::jail

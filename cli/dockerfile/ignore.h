// Says which files of a build's context a .dockerignore leaves out.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace splox::cli::dockerfile {

class Ignore {
 public:
  explicit Ignore(std::string_view saved = "");

  // The last pattern that matches the path, or a directory above it, decides.
  bool LeavesOut(const std::string& path) const;

  // Whether a file may be kept although its directory is left out.
  bool has_exceptions() const;

 private:
  struct Pattern {
    std::vector<std::string> parts;
    bool is_exception;
  };

  std::vector<Pattern> patterns_;
};

}  // namespace splox::cli::dockerfile

// Finds the paths that match a pattern, in a directory that counts as the root.
#pragma once

#include <string>
#include <vector>

namespace splox {

inline bool HasWildcard(const std::string& pattern) {
  return pattern.find_first_of("*?[") != std::string::npos;
}

// The results are sorted and start with "/". The root itself is "/". A wildcard also matches a
// name's first dot. Neither ".." nor a link leads out of `root`.
std::vector<std::string> GlobInRoot(int root, const std::string& pattern);

}  // namespace splox

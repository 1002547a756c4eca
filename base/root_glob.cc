#include "base/root_glob.h"

#include <fcntl.h>
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>

#include "base/descriptors.h"
#include "base/split.h"

namespace splox {

std::vector<std::string> GlobInRoot(int root, const std::string& pattern) {
  namespace fs = std::filesystem;
  std::vector<std::string> paths{""};
  for (const std::string& part :
       SplitWords(fs::path("/" + pattern).lexically_normal().native(), "/")) {
    std::vector<std::string> longer;
    for (const std::string& path : paths) {
      const Fd directory = TryOpenInRoot(root, path + "/", O_PATH | O_DIRECTORY);
      if (directory.get() < 0) continue;
      for (const fs::path& entry : fs::directory_iterator(PathOf(directory))) {
        const std::string name = entry.filename();
        if (name == part || fnmatch(part.c_str(), name.c_str(), 0) == 0)
          longer.push_back(path + "/" += name);
      }
    }
    paths = std::move(longer);
  }
  if (paths.size() == 1 && paths[0].empty()) paths[0] = "/";
  std::ranges::sort(paths);
  return paths;
}

}  // namespace splox

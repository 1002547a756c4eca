#include "guest/tools/programs.h"

#include <unistd.h>

namespace splox::jail {

Result FindPrograms(Call& call) {
  std::string directories;
  for (const std::string& entry : call.request().env()) {
    if (entry.starts_with("PATH=")) directories = entry.substr(entry.find('=') + 1) + ":";
  }
  Result found = Result::array();
  for (const std::string name : call["names"]) {
    for (size_t at = 0, end; (end = directories.find(':', at)) != std::string::npos; at = end + 1) {
      const std::string path = directories.substr(at, end - at).append("/").append(name);
      if (access(path.c_str(), X_OK) < 0) continue;
      found.push_back(name);
      break;
    }
  }
  return found;
}

}  // namespace splox::jail

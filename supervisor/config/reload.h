// Reads the config again for a node that is running, and tells what has changed in it.
#pragma once

#include <string>
#include <vector>

#include "supervisor/config/config.h"

namespace splox {

// Each list has keys or whole tables, such as "node.pool" and "providers.local", and never a value.
struct ConfigChanges {
  bool any_applies() const { return !added.empty() || !changed.empty() || !removed.empty(); }

  std::vector<std::string> added, changed, removed;

  // These differ too, and keep their earlier values, or they name a variable that is not set.
  std::vector<std::string> need_restart;
};

struct ReloadedConfig {
  Config config;
  ConfigChanges changes;
};

// Reads the file of the `running` config, or the default file if it has none. In the result, the
// keys that only a restart can change keep their running values. Fails, with the file and the line,
// if the file is bad, missing, or still being written. It blocks, so call it on a thread.
ReloadedConfig ReloadConfig(const Config& running);

}  // namespace splox

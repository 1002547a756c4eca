// Finds the features that a node lacks on its host, such as a memory limit or a disk quota.
#pragma once

#include <string>
#include <vector>

#include "jail/protocol/shortfall_names.h"

namespace splox::jail {

// Something that a node cannot do on this host.
struct Shortfall {
  std::string lacks;  // One of those in shortfall_names.h.
  std::string cause;
  std::string fix;
};

class Cgroup;

// `node` is the parent of the sandboxes' cgroups.
std::vector<Shortfall> FindShortfalls(const Cgroup& node);

}  // namespace splox::jail

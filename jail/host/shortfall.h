#pragma once

#include <string>
#include <vector>

namespace splox::jail {

// Something that a node cannot do on this host.
struct Shortfall {
  std::string lacks;  // One of the names below, by which clients know it.
  std::string cause;
  std::string fix;
};

inline constexpr char kLacksIds[] = "separate ids";
inline constexpr char kLacksDiskQuota[] = "disk quota";
inline constexpr char kLacksMemoryLimit[] = "memory limit";
inline constexpr char kLacksCpuLimit[] = "CPU limit";
inline constexpr char kLacksFreezer[] = "freezer";

class Cgroup;

// `node` is the parent of the sandboxes' cgroups.
std::vector<Shortfall> FindShortfalls(const Cgroup& node);

}  // namespace splox::jail

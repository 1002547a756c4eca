// The names by which clients know the things that a node may be unable to do on its host.
#pragma once

namespace splox::jail {

inline constexpr char kLacksIds[] = "separate ids";
inline constexpr char kLacksDiskQuota[] = "disk quota";
inline constexpr char kLacksMemoryLimit[] = "memory limit";
inline constexpr char kLacksCpuLimit[] = "CPU limit";
inline constexpr char kLacksFreezer[] = "freezer";

}  // namespace splox::jail

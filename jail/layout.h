// What is the same in every sandbox.
#pragma once

#include <cstddef>
#include <cstdint>

namespace splox::jail {

inline constexpr uint32_t kIdsPerSandbox = 65536;
inline constexpr uint32_t kUserId = 1000;  // Also its group's id.
inline constexpr char kHome[] = "/home/user";
inline constexpr char kHostName[] = "sandbox";

inline constexpr size_t kMaxScriptBytes = 1 << 20;

}  // namespace splox::jail

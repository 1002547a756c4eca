// What is the same in every sandbox.
#pragma once

#include <sys/wait.h>

#include <cstddef>
#include <cstdint>
#include <string>

namespace splox::jail {

inline constexpr uint32_t kIdsPerSandbox = 65536;
inline constexpr uint32_t kUserId = 1000;  // Also its group's id.
inline constexpr char kHome[] = "/home/user";
inline constexpr char kDiskPlace[] = "/dev/.disk";
// How a launcher's failure begins if a check of the disk may mend it.
inline constexpr char kDiskIsDamaged[] = "the sandbox's disk is damaged: ";
inline constexpr char kHostName[] = "sandbox";
inline constexpr uint16_t kProxyPort = 61080;  // Above those that the kernel hands out.

// Beyond the process limit, for starting a call in a sandbox that is at it.
inline constexpr uint32_t kSpareProcesses = 16;

inline constexpr size_t kMaxScriptBytes = 1 << 20;
inline constexpr size_t kKeptOutputBytes = 32 * 1024;  // Of each stream, in a tool's result.

// The exit status as a shell gives it, from one as waitpid does.
inline int ShellStatus(int status) {
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

// Starts "~" and relative paths at the home directory.
inline std::string InHome(const std::string& path) {
  if (path.starts_with('/')) return path;
  if (path.empty() || path == "~") return kHome;
  return kHome + ("/" + path.substr(path.starts_with("~/") ? 2 : 0));
}

}  // namespace splox::jail

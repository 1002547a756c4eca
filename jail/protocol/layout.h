// The ids, paths and limits that are the same in every sandbox.
#pragma once

#include <sys/wait.h>

#include <cstddef>
#include <cstdint>

namespace splox::jail {

inline constexpr uint32_t kIdsPerSandbox = 65536;
inline constexpr uint32_t kUserId = 1000;      // Also its group's id.
inline constexpr char kHome[] = "/home/user";  // The home of `user`. See login.h for other homes.
inline constexpr char kDiskPlace[] = "/dev/.disk";
// With a volume's id, this is where the disk guard finds that volume's file system.
inline constexpr char kVolumePlace[] = "/dev/.";
// Holds a file for each service that compute_exec has started. The number is the format's version.
inline constexpr char kServicesPlace[] = "/var/lib/splox/services-1";
// A launcher's error starts with this text if e2fsck may be able to fix the cause.
inline constexpr char kDiskIsDamaged[] = "the sandbox's disk is damaged: ";
inline constexpr char kHostName[] = "sandbox";
inline constexpr uint16_t kProxyPort = 61080;  // Above the kernel's ephemeral ports.

// How many processes beyond its limit a sandbox may have, so that a call can start when it is at
// the limit.
inline constexpr uint32_t kSpareProcesses = 16;

inline constexpr size_t kMaxScriptBytes = 1 << 20;
// How much of each output stream a tool's result keeps.
inline constexpr size_t kKeptOutputBytes = 32 * 1024;

// The exit code of a command that was ended at its time limit, as timeout(1) gives it.
inline constexpr int kTimeoutCode = 124;

// Converts a status from waitpid to the exit status that a shell would give.
inline int ShellStatus(int status) {
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace splox::jail

// How the disk guard (guard.h) measures and limits one sandbox's writes.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>

#include "jail/host/cgroups.h"
#include "jail/loop_device.h"
#include "jail/protocol/launch.pb.h"

namespace splox::jail {

// One mounted disk and the sandbox that uses it. This object keeps neither alive.
class GuardedDisk {
 public:
  // Throws if the sandbox has ended already.
  explicit GuardedDisk(const GuardRequest& request);

  pid_t pid() const { return pid_; }

  // False where /sys is read-only, as in some containers.
  bool can_be_limited() const { return reserved_blocks_.get() >= 0; }

  // How many errors the disk's file system has met, or empty once it is unmounted. Warnings count
  // too, since Linux 6.1 only warns when a file's data could not be stored.
  std::optional<uint64_t> Errors() const;

  // Updates the two figures below, and returns whether accepted_bytes() has grown.
  bool Measure();
  uint64_t unwritten_bytes() const { return unwritten_bytes_; }  // Still only in memory.
  uint64_t accepted_bytes() const { return accepted_bytes_; }    // Unwritten plus stored bytes.

  // Has the kernel refuse, with ENOSPC, any new blocks beyond these bytes. That holds even within
  // one large write call, and after the guard has died.
  void LimitNewBlocks(uint64_t bytes);

  // Freezes the sandbox's processes. Returns false if they were being frozen already.
  bool Pause();
  void Resume();

  // Kills each process that keeps writing although the sandbox is paused, and returns how many it
  // killed. Call it repeatedly. A process freezes only when its system call returns, and one call
  // can overwrite 2 GiB without needing a new block, so only a kill stops it.
  int KillWriters();

  // On cgroup v1 the kernel writes nothing out to stay within a memory limit, and cannot drop the
  // inode of a new file before it is written. Returns whether to flush the disk for that reason.
  bool HasTooManyNewFiles();

  const Cgroup& cgroup() const { return cgroup_; }

  // Returns a descriptor for flushing the disk, which keeps the disk mounted. Null if the sandbox
  // has ended.
  Fd OpenRoot() const;

  // The value of accepted_bytes() when the store became low on room. Empty while the store is not
  // low.
  std::optional<uint64_t> accepted_when_low;

  // What has not been reported to the supervisor yet, and what has.
  bool pause_is_unreported = false;
  bool errors_are_reported = false;

 private:
  const pid_t pid_;
  const bool may_pause_;
  // Pid 1's directory in /proc, which stays with that process even if the pid is reused.
  const Fd process_;
  const std::string place_;  // The disk's path below that directory. The sandbox cannot move it.
  const LoopDevice device_;
  const Cgroup cgroup_;

  // ext4's files in /sys. They are kept open so that they never refer to a later disk on the same
  // device.
  const Fd errors_, warnings_, reserved_blocks_;

  uint64_t disk_bytes_ = UINT64_MAX;    // Unknown until the first call of LimitNewBlocks().
  uint64_t usual_reserved_blocks_ = 0;  // What ext4 keeps back by itself, for its extent trees.
  uint64_t unwritten_bytes_ = 0, accepted_bytes_ = 0;
  uint64_t files_at_flush_ = 0;
  std::map<pid_t, uint64_t> written_by_process_;
  std::chrono::steady_clock::time_point processes_seen_at_;
};

}  // namespace splox::jail

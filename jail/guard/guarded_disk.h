#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>

#include "jail/host/cgroups.h"
#include "jail/loop_device.h"
#include "jail/protocol/launch.pb.h"

namespace splox::jail {

// One mounted disk and the sandbox that uses it, as the guard sees and restrains them. It keeps
// neither alive.
class GuardedDisk {
 public:
  // Throws if the sandbox has ended already.
  explicit GuardedDisk(const GuardRequest& request);

  pid_t pid() const { return pid_; }

  // False where /sys is read-only, as in some containers.
  bool can_be_limited() const { return reserved_blocks_.get() >= 0; }

  // How many errors its file system has met. Empty once that is unmounted. Its warnings count
  // too, since Linux 6.1 has no more than that for a file whose data could not be stored.
  std::optional<uint64_t> Errors() const;

  // Reads the two figures below anew, and returns whether the second has grown.
  bool Measure();
  uint64_t unwritten_bytes() const { return unwritten_bytes_; }  // Still only in memory.
  uint64_t accepted_bytes() const { return accepted_bytes_; }    // Those, and all it has stored.

  // Has the kernel refuse, with ENOSPC, any new blocks beyond these bytes. That holds even within
  // one large write call, and after the guard has died.
  void LimitNewBlocks(uint64_t bytes);

  // Freezes the sandbox's processes. Returns false if they were being frozen already.
  bool Pause();
  void Resume();

  // A process freezes only when its system call returns. One call can overwrite 2 GiB, and needs no
  // new block for that, so only a kill stops it. Called again and again for a paused sandbox, this
  // kills each process that goes on writing. Returns how many.
  int KillWriters();

  // A descriptor with which to flush it, which keeps it mounted. Null if the sandbox has ended.
  Fd OpenRoot() const;

  // What it had accepted when the store became low. Empty while that is not low.
  std::optional<uint64_t> accepted_when_low;

  // What the supervisor has yet to hear.
  bool pause_is_untold = false;
  bool errors_are_told = false;

 private:
  const pid_t pid_;
  const bool may_pause_;
  const Fd process_;  // Its directory in /proc, which no later process with that pid takes over.
  const LoopDevice device_;
  const Cgroup cgroup_;

  // Files of ext4 in /sys. Being open, they never come to mean a later disk on the same device.
  const Fd errors_, warnings_, reserved_blocks_;

  uint64_t disk_bytes_ = 0;
  bool is_limited_ = true;  // An earlier guard may have left it so.
  uint64_t unwritten_bytes_ = 0, accepted_bytes_ = 0;
  std::map<pid_t, uint64_t> written_by_process_;
  std::chrono::steady_clock::time_point processes_seen_at_;
};

}  // namespace splox::jail

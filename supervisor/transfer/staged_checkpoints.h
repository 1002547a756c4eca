// Imports the checkpoints of an exported sandbox.
#pragma once

#include <functional>

#include "supervisor/sandboxes/sandbox.h"

namespace splox {

// Stage makes the disks of an archive's checkpoints. Each starts as a clone of
// the next newer one, or of the sandbox's disk, and the archive's difference is then written to it.
// They are removed with this object, unless they are recorded.
class StagedCheckpoints {
 public:
  // Writes the archive's part of that name to the disk, which `held` keeps.
  using Fill = std::function<Task<void>(std::string part, std::string disk,
                                        std::shared_ptr<const void> held)>;

  StagedCheckpoints(EventLoop& loop, const CheckpointConfig& config, CheckpointStore& store,
                    DiskStore& disks)
      : loop_(loop), config_(config), store_(store), disks_(disks) {}

  // Call it once the sandbox's own disk is filled. `records` are oldest first, and have no disks
  // yet.
  Task<void> Stage(Sandbox& sandbox, std::vector<CheckpointRecord> records, Fill fill);

  // Call it in the transaction that makes the sandbox exist.
  void Record();

  // Empty for a label that the archive lacks.
  std::string DiskOf(const std::string& label) const;

 private:
  Task<uint64_t> Measure(std::vector<std::string> disks);
  Task<void> AdmitLabelled(Sandbox& sandbox);

  EventLoop& loop_;
  const CheckpointConfig& config_;
  CheckpointStore& store_;
  DiskStore& disks_;
  std::vector<CheckpointRecord> records_;
  std::map<std::string, std::shared_ptr<DraftDisk>> drafts_;  // By label.
};

}  // namespace splox

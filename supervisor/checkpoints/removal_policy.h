// Chooses the automatic checkpoints to remove, when a sandbox has too many or the store is low.
// These functions only compute. Their callers measure the disks and remove them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "supervisor/config/config.h"
#include "supervisor/store/checkpoint_store.h"

namespace splox {

// A sandbox's checkpoints, from the one most worth keeping to the one least worth it: the labelled
// ones, then the spared automatic ones, then the removable ones. Each group is newest first.
struct CheckpointRanking {
  std::vector<CheckpointRecord> records;
  size_t first_automatic = 0;
  size_t first_removable = 0;
};

// Three automatic checkpoints are spared: the newest, the one that undoes the latest restore, and
// the one whose disk is `latest_run_start`. `records` are oldest first.
CheckpointRanking RankCheckpoints(std::vector<CheckpointRecord> records,
                                  const std::string& latest_run_start);

struct RemovableCheckpoint {
  CheckpointRecord record;
  uint64_t bytes = 0;      // What its removal frees, once the older ones have been removed.
  size_t rank = 0;         // How many automatic checkpoints rank above it, with the spared ones.
  bool is_pinned = false;  // A backup or an export is reading it, so a removal frees nothing yet.
};

// Returns the checkpoints that exceed the count or the space in `limits`. `removable` are those of
// one sandbox, newest first.
std::vector<CheckpointRecord> ChooseBeyondLimits(std::span<const RemovableCheckpoint> removable,
                                                 const CheckpointConfig& limits);

// Returns the oldest checkpoints of all sandboxes that together free `wanted_bytes`, or as much of
// it as they can. Pinned ones stay, and so do a sandbox's newest while they hold less than 8 MiB
// together. Each sandbox's list is newest first.
std::vector<RemovableCheckpoint> ChooseToFreeSpace(
    std::span<const std::vector<RemovableCheckpoint>> by_sandbox, uint64_t wanted_bytes);

}  // namespace splox

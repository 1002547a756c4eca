// Computes the changes that turn one tree into another, which a part of a sandbox's archive holds.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "images/unpack/walk.h"

namespace splox::images {

// The beginnings and ends of some of a file's bytes, in order.
using Runs = std::vector<std::pair<off_t, off_t>>;

Runs DataRunsOf(int file);

// When a delta is applied to a disk, the changes that free space come before any that take space.
// So a disk that can hold both trees can also hold every state between them.
struct Delta {
  // WalkDifferences in walk.h describes `before` and `after`.
  static Delta Between(int before, int after);

  struct Change {
    enum Kind : uint8_t { kDelete, kWhole, kPatch, kHardLink };

    Kind kind;
    // Whether it frees space: a patch is applied early, and for other kinds the old entry is
    // deleted early.
    bool frees = false;
    Runs runs;          // For a patch: the bytes that change.
    std::string first;  // For a hard link: the file's first name.
  };

  std::unordered_map<std::string, Change> changes;
  // The directories above all changes and hard links' targets.
  std::unordered_set<std::string> parents;
  // The directories above the changes that free space.
  std::unordered_set<std::string> freeing_parents;
};

}  // namespace splox::images

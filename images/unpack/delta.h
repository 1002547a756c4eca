// What a part of an archive must hold to make one tree out of another.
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
std::map<std::string, std::string> PortableAttributesOf(int file);

// Applied to a disk, it first frees room and only then takes any, so that a disk which holds either
// tree also holds every state between them.
struct Delta {
  // See WalkDifferences for the roots.
  static Delta Between(int before, int after);

  struct Change {
    enum Kind : uint8_t { kDelete, kWhole, kPatch, kHardLink };

    Kind kind;
    bool frees = false;  // A patch that comes first, or else what is there is deleted first.
    Runs runs;           // Of a patch.
    std::string first;   // Of a hard link.
  };

  std::unordered_map<std::string, Change> changes;
  std::unordered_set<std::string> parents;          // Above all changes, and links' targets.
  std::unordered_set<std::string> freeing_parents;  // Those above the changes that free.
};

}  // namespace splox::images

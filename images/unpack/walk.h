// Finds where two sandboxes on one image differ, without reading what neither has touched.
#pragma once

#include <sys/stat.h>

#include <functional>
#include <string>

#include "base/errors.h"

namespace splox::images {

// What one side has at a path.
struct Entry {
  bool Is(mode_t type) const { return (status.stx_mode & S_IFMT) == type; }
  off_t size() const { return static_cast<off_t>(status.stx_size); }

  // Opens a file or directory for reading, whatever its mode.
  Fd Open(const std::string& path) const;
  std::string Target(const std::string& path) const;

  int parent;
  std::string name;
  struct statx status;
  bool is_empty = false;    // For a directory.
  bool is_on_disk = false;  // The sandbox's disk has it, and not only the image.
  // A file that is the same on both sides, and is visited only because it has other hard links.
  bool is_untouched = false;
};

// `before` or `after` may be null. Returns whether to descend below the path.
using Visit = std::function<bool(const std::string& path, const Entry* before, const Entry* after)>;

// Visits every path that may differ, parents first. `before` and `after` are the roots of
// throw-away sandboxes that also mount their disks at kDiskPlace. `before` may be -1, for an empty
// tree. Sockets and devices count as absent.
void WalkDifferences(int before, int after, const Visit& visit);

// Calls `take` for each range of the file that is not a hole.
void ForEachDataRun(int file, const std::function<void(off_t begin, off_t end)>& take);

// Reads exactly `count` bytes, or fails.
std::string_view ReadAt(int file, off_t at, size_t count, std::string& buffer);

}  // namespace splox::images

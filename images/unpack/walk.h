// Finds where two sandboxes on one image differ, without reading what neither has touched.
#pragma once

#include <sys/stat.h>

#include <functional>
#include <string>

#include "base/check.h"

namespace splox::images {

// What one side has at a path.
struct Entry {
  bool Is(mode_t type) const { return (status.stx_mode & S_IFMT) == type; }
  off_t size() const { return static_cast<off_t>(status.stx_size); }

  // A file or directory, for reading, whatever its mode.
  Fd Open(const std::string& path) const;
  std::string Target(const std::string& path) const;

  int parent;
  std::string name;
  struct statx status;
  bool is_empty = false;      // For a directory.
  bool is_on_disk = false;    // It is not only the image's.
  bool is_untouched = false;  // A file that both sides have, visited only since it has other names.
};

// Either may be null. Returns whether to go on below the path.
using Visit = std::function<bool(const std::string& path, const Entry* before, const Entry* after)>;

// Visits, parents first, every path that may differ. Each root is that of a throw-away sandbox
// which shows its disk; `before` may be -1, for nothing. Sockets and devices count as absent.
void WalkDifferences(int before, int after, const Visit& visit);

// Calls `take` for each run of a file that is no hole.
void ForEachDataRun(int file, const std::function<void(off_t begin, off_t end)>& take);

// Exactly that many bytes.
std::string_view ReadAt(int file, off_t at, size_t count, std::string& buffer);

}  // namespace splox::images

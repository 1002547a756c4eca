// Lists a file's extents, and counts the bytes of files that may share extents.
#pragma once

#include <cstdint>
#include <functional>
#include <map>

struct fiemap_extent;

namespace splox::images {

// Calls `take` for each extent, in file order. Returns false if the file system does not report
// extents, as on ZFS.
bool ForEachExtent(int file, const std::function<void(const fiemap_extent&)>& take);

// A set of the bytes of one block device.
class Extents {
 public:
  // Each returns how many bytes were not in the set yet.
  uint64_t Add(uint64_t begin, uint64_t end);
  uint64_t AddFile(int file);

 private:
  // The ranges' ends, by their beginnings. No two ranges touch.
  std::map<uint64_t, uint64_t> ends_;
};

}  // namespace splox::images

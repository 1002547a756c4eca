#pragma once

#include <cstdint>
#include <functional>
#include <map>

struct fiemap_extent;

namespace splox::images {

// In the order of the file. False if the file system does not tell, as ZFS does not.
bool ForEachExtent(int file, const std::function<void(const fiemap_extent&)>& take);

// A set of the bytes of one block device.
class Extents {
 public:
  // Each returns how many were new.
  uint64_t Add(uint64_t begin, uint64_t end);
  uint64_t AddFile(int file);

 private:
  std::map<uint64_t, uint64_t> ends_;  // By their beginnings. None touches another.
};

}  // namespace splox::images

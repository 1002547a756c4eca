#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/check.h"

namespace splox::jail {

// The device detaches itself once `fd` is closed and nothing is mounted from it. Until then it
// holds the image's open file, and so any flock on it.
struct LoopDevice {
  // A count that only rises.
  uint64_t WrittenBytes() const;

  // The path of one of its files in /sys, and of one of the ext4 that is mounted from it.
  std::string Attribute(const char* name) const;
  std::string Ext4Attribute(const char* name) const;

  std::string path;
  Fd fd;
};

LoopDevice AttachLoopDevice(int image);

// Remembers which images the machine's devices have. Any thread may use it.
class LoopIndex {
 public:
  // The device that the image is already attached to.
  std::optional<LoopDevice> Find(int image);

 private:
  using Image = std::pair<uint64_t, uint64_t>;  // Its device and inode.
  static Image ImageOf(int device);

  std::mutex mutex_;
  std::map<Image, std::string> paths_;
};

}  // namespace splox::jail

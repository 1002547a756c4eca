// Attaches disk images to loop devices, and finds the device that an image is attached to.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/errors.h"

namespace splox::jail {

// The device detaches itself once `fd` is closed and nothing is mounted from it. Until then it
// holds the image's open file, and so any flock on it.
struct LoopDevice {
  // How many bytes were written to the device. The count only rises.
  uint64_t WrittenBytes() const;

  // The path in /sys of one of the device's attributes, and of an attribute of the ext4 file system
  // that is mounted from the device.
  std::string Attribute(const char* name) const;
  std::string Ext4Attribute(const char* name) const;

  std::string path;
  Fd fd;
};

LoopDevice AttachLoopDevice(int image);

// Remembers which image each of the machine's loop devices holds. Any thread may use it.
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

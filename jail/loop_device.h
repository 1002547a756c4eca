#pragma once

#include <optional>
#include <string>

#include "jail/check.h"

namespace splox::jail {

// The device detaches itself once `fd` is closed and nothing is mounted from it. Until then it
// holds the image's open file, and so any flock on it.
struct LoopDevice {
  std::string path;
  Fd fd;
};

LoopDevice AttachLoopDevice(int image);

// The device that the image is already attached to.
std::optional<LoopDevice> FindLoopDevice(int image);

}  // namespace splox::jail

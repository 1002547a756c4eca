// Flushes a disk that a sandbox is using, and tells whether the disk has changed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "jail/loop_device.h"

namespace splox::images {

// Keeps the disk mounted. Every method blocks, and so may the destructor.
class LiveDisk {
 public:
  virtual ~LiveDisk() noexcept(false) = default;

  virtual void WriteOut() = 0;

  // Returns a number that stays the same until the disk changes. Take it together with WriteOut,
  // while the sandbox's processes are paused. Empty if changes cannot be detected.
  virtual std::optional<uint64_t> Mark() = 0;
};

std::shared_ptr<LiveDisk> LiveImage(jail::LoopDevice device);

// For a node without root. `jail_program` is a descriptor of splox-jail.
std::shared_ptr<LiveDisk> LiveDirectory(int jail_program, std::filesystem::path directory);

struct DirectorySurvey {
  uint64_t bytes = 0;
  uint64_t fingerprint = 0;
};
DirectorySurvey SurveyDirectory(int jail_program, const std::filesystem::path& directory);

}  // namespace splox::images

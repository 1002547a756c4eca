#pragma once

#include <cstdint>
#include <filesystem>

namespace splox {

// The room on the state directory's file system.
class Space {
 public:
  Space(std::filesystem::path state_dir, uint64_t reserve);

  uint64_t FreeBytes() const;

  // Refuses new work if less than the reserve is free.
  void RequireReserve() const;

  // Removing a sandbox takes a write, so a few blocks are kept back for when the disk is full.
  // This gives them up if it is, and takes them again once there is room.
  void Balance() const;

 private:
  std::filesystem::path state_dir_;
  uint64_t reserve_;
};

}  // namespace splox

// The amounts of room in the store at which the node acts. "Room" is the store's free space, minus
// what sandboxes have written that has not reached the store yet. The node takes each step when the
// room falls below its level.
#pragma once

#include <algorithm>
#include <cstdint>

namespace splox::jail {

struct RoomLevels {
  // With a smaller reserve, the levels would be too close together to act on in time.
  static constexpr uint64_t kLeastReserve = 64 << 20;

  explicit RoomLevels(uint64_t configured) : reserve(std::max(configured, kLeastReserve)) {}

  uint64_t reserve;                          // At or above this level, paused writers are resumed.
  uint64_t measure = 2 * reserve;            // Each disk is measured.
  uint64_t reclaim = reserve + reserve / 4;  // Automatic checkpoints are removed.
  uint64_t pause = reserve / 2;              // A sandbox that writes is paused.
  uint64_t no_space = reserve * 5 / 16;      // Disks refuse to allocate new blocks.
  uint64_t flush = reserve / 4;              // What sandboxes write is flushed at once.
  uint64_t kill = reserve / 8;               // A process that writes while paused is killed.
  uint64_t use_ballast = reserve / 16;       // The ballast is released piece by piece.
  uint64_t empty = reserve / 32;             // With no ballast left, every sandbox is paused.
  uint64_t ballast = std::min<uint64_t>(reserve / 4, 1 << 30);  // The ballast's size.
};

}  // namespace splox::jail

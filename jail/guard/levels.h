// The amounts of room in the store at which the node acts. "Room" is the store's free space, less
// what sandboxes have written that is still on its way there.
#pragma once

#include <algorithm>
#include <cstdint>

namespace splox::jail {

struct RoomLevels {
  // With less, the steps below would be too close together to act on in time.
  static constexpr uint64_t kLeastReserve = 64 << 20;

  explicit RoomLevels(uint64_t configured) : reserve(std::max(configured, kLeastReserve)) {}

  uint64_t reserve;                           // From here up, paused writers go on.
  uint64_t measure = 2 * reserve;             // Below, each disk is looked at.
  uint64_t give_way = reserve + reserve / 4;  // Below, automatic checkpoints are removed.
  uint64_t pause = reserve / 2;               // Below, a sandbox that writes is paused.
  uint64_t no_space = reserve * 5 / 16;       // No disk has new blocks to give beyond this.
  uint64_t flush = reserve / 4;               // Below, what sandboxes write is flushed at once.
  uint64_t kill = reserve / 8;                // Below, a write that outlasts its pause is killed.
  uint64_t use_ballast = reserve / 16;        // Below, the ballast is given up piece by piece.
  uint64_t empty = reserve / 32;              // Below, with no ballast left, every sandbox pauses.
  uint64_t ballast = std::min<uint64_t>(reserve / 4, 1 << 30);  // The ballast's size.
};

}  // namespace splox::jail

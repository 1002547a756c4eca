// Tells how much room the store has, and refuses new work when that is too little.
#pragma once

#include <kj/async.h>

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>

#include "images/disks.h"

namespace splox {

// The room on the state directory's file system, and in the pool of disks there.
class Space {
 public:
  Space(std::filesystem::path state_dir, const images::Disks& disks, uint64_t reserve);

  uint64_t FreeBytes() const;

  // The free bytes, less what sandboxes have written and the kernel has not stored yet. Any thread
  // may call it.
  uint64_t RoomBytes() const;

  // Refuses new work if less than the reserve is free, or would be after it took `bytes`.
  void RequireReserve(uint64_t bytes = 0) const;

  // Removing a sandbox takes a write, so a few blocks are kept back for when the disk is full.
  // This gives them up if it is, and takes them again once there is room.
  void Balance() const;

  // Removes automatic checkpoints if the store is low, and resolves when they are gone.
  std::function<kj::Promise<void>()> make_room = [] { return kj::Promise<void>(kj::READY_NOW); };

  // The bytes of the checkpoints that are being removed. RequireReserve counts them as free.
  uint64_t being_freed = 0;

  // The bytes that sandboxes have written and the kernel has not stored, from the disk guard.
  std::atomic<uint64_t> unwritten = 0;

 private:
  std::filesystem::path state_dir_;
  const images::Disks& disks_;
  uint64_t reserve_;
};

}  // namespace splox

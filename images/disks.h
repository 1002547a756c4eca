#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <string>

#include "jail/check.h"

namespace splox::images {

// The disks of named sandboxes: sparse ext4 images on a file system with reflinks. If the state
// directory has none, they are kept in an XFS pool file, mounted where only this object sees it.
// Without root, each is a plain directory with no quota.
//
// Every method blocks, and may be called from any thread.
class Disks {
 public:
  explicit Disks(std::filesystem::path directory) : directory_(std::move(directory)) {}

  void Create(const std::string& id, uint64_t bytes);

  // Waits until no earlier mount of the disk is left, so that it is never mounted twice: the result
  // holds a lock, which a loop device keeps for as long as it is attached. For a plain directory
  // it is a file in that, which pid 1 keeps.
  Fd OpenExclusively(const std::string& id);

  void Remove(const std::string& id);

  // What the pool has left, which is unlimited while none is in use. It alone does not block.
  uint64_t FreeInPool() const;

 private:
  std::filesystem::path PlainDirectory(const std::string& id) const;
  int Store();
  Fd MountPool();
  Fd OpenTemplate(uint64_t bytes);

  const std::filesystem::path directory_;
  std::recursive_mutex mutex_;
  Fd pool_mount_;
  Fd store_;
  std::atomic<int> pool_{-1};  // `pool_mount_`, for those who may not wait for the mutex.
};

}  // namespace splox::images

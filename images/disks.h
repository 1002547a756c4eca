// Creates, copies, measures and removes the disks of named sandboxes, and their checkpoints.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "images/compaction.h"
#include "images/disk_health.h"
#include "images/live_disk.h"
#include "images/pins.h"
#include "jail/loop_device.h"

namespace splox::images {

// A checkpoint is a disk that nothing mounts. Each disk is a sparse ext4 image on a file system
// with reflinks. If the state directory has no reflinks, the images are kept in the *pool*, an XFS
// image that is mounted where only this object sees it. Without root, each disk is a plain
// directory with no quota.
//
// Every method blocks, and may be called from any thread.
class Disks {
 public:
  // `jail_program` is a descriptor of splox-jail.
  Disks(std::filesystem::path directory, int jail_program)
      : directory_(std::move(directory)), jail_program_(jail_program) {}

  void Create(const std::string& id, uint64_t bytes);

  // Nothing may change `from` meanwhile. A failure leaves no copy, but a crash may leave a partial
  // one.
  void Copy(const std::string& from, const std::string& to);

  // Makes a copy last through a power failure.
  void Flush(const std::string& id);

  // Waits until no earlier mount of the disk is left, so that it is never mounted twice. The result
  // holds a lock, which a loop device keeps for as long as it is attached. For a plain directory,
  // the result is a lock file in the directory, which pid 1 keeps open.
  Fd OpenExclusively(const std::string& id);

  // Repairs the disk if it has had errors, and returns whether it did. `disk` is open exclusively.
  bool RepairIfDamaged(const std::string& id, int disk);

  // Makes the disk's file system as large as `bytes`, unless it is already, and returns whether it
  // did. `disk` is open exclusively, and is outdated then. A crash leaves the disk as it was.
  bool GrowIfSmaller(const std::string& id, int disk, uint64_t bytes);

  // For a disk that several sandboxes mount: what a launcher mounts it from. That is the same loop
  // device for all of them, or the directory of a plain disk. Hold it until the launch has ended.
  jail::LoopDevice Share(const std::string& id);

  // Copies such a disk as a power failure would leave it, after writing out what is cached.
  void CopyShared(const std::string& from, const std::string& to);

  // Waits until a sandbox that has ended has released the disk. Returns whether the disk has errors
  // that were not known before.
  bool AwaitUnmount(const std::string& id);

  // A copy of a damaged disk is damaged too.
  DamagedDisks& damaged() { return damaged_; }

  void Compact(const std::string& id, Compaction& compaction,
               const std::function<bool(uint64_t)>& has_room);

  // These two are for a disk that a sandbox has mounted. DeviceOf returns the path of its loop
  // device.
  std::shared_ptr<LiveDisk> OpenLive(const std::string& id);
  std::string DeviceOf(const std::string& id);

  // Removes the disks, after waiting for any copies that are being made of them. A pinned disk (see
  // pins.h) is removed when its pin is released.
  void Remove(const std::vector<std::string>& ids);
  Pins& pins() { return pins_; }

  // For a backup: the directory that holds the disks, and the name that one has there.
  Fd OpenStore();
  static std::string NameInStore(const std::string& id);

  // Returns the space of deleted files from the pool to the host, as the disk guard also does. It
  // stops after a moment, and returns how many bytes are still to be returned.
  uint64_t GiveBack(uint64_t least_bytes_of_a_piece = 0);

  // The directory of the images, once one has been opened. It does not block.
  int store() const { return store_; }

  std::vector<std::string> List();

  // For each disk, the bytes that it shares with no disk earlier in the list.
  std::vector<uint64_t> Measure(const std::vector<std::string>& ids);

  // How many bytes a copy of the disk takes up immediately.
  uint64_t CostOfCopy(const std::string& id);

  // The pool's free bytes, or UINT64_MAX while no pool is in use. This method does not block.
  uint64_t FreeInPool() const;

 private:
  std::filesystem::path PlainDirectory(const std::string& id) const;
  Fd OpenImage(const std::string& id, int flags);
  void CloneImage(int from, const std::string& to);
  void RemoveImage(const std::string& id);
  int Store();
  Fd MountPool();
  Fd OpenTemplate(uint64_t bytes);

  const std::filesystem::path directory_;
  const int jail_program_;
  std::recursive_mutex mutex_;
  Fd pool_mount_;
  Fd store_;
  std::atomic<int> pool_{-1};  // `pool_mount_`, for callers that must not wait for the mutex.
  std::atomic<bool> has_removed_ = false;  // Since the last GiveBack.
  jail::LoopIndex devices_;
  std::mutex sharing_mutex_;
  DamagedDisks damaged_{directory_ / "damaged-1"};

  std::mutex use_mutex_;
  std::condition_variable use_ended_;
  std::multiset<std::string> being_copied_;
  std::multiset<std::string> being_removed_;
  Pins pins_{[this](const auto& ids) { Remove(ids); }, directory_ / "removed"};
};

}  // namespace splox::images

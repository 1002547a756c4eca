// Keeps the volumes: disks with a name, which outlive sandboxes and which several can mount.
#pragma once

#include <map>

#include "supervisor/images/disk_store.h"
#include "supervisor/store/volume_records.h"

namespace splox {

// Every name here has its tenant at the end, as a sandbox's name does.
class Volumes {
 public:
  Volumes(EventLoop& loop, Database& database, DiskStore& disks);

  // Deletes the volumes that an earlier supervisor left half made or half removed.
  Task<void> Sweep();

  // Includes those that are being made, whose records are not whole.
  const std::map<std::string, VolumeRecord>& by_name() const { return by_name_; }

  // Fails if there is no such volume.
  const VolumeRecord& Get(const std::string& name) const;

  // The sizes of a tenant's volumes, or of all if `tenant` is empty.
  uint64_t BytesOf(const std::string& tenant) const;

  // Both go on to their end if the promise is dropped.
  kj::Promise<VolumeRecord> Create(const std::string& name, uint64_t bytes);
  kj::Promise<void> Remove(const std::string& name);

 private:
  Task<VolumeRecord> DoCreate(VolumeRecord record);
  Task<void> Delete(VolumeRecord record);

  EventLoop& loop_;
  Database& database_;
  DiskStore& disks_;
  std::map<std::string, VolumeRecord> by_name_;
};

}  // namespace splox

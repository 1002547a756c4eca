// The disks of sandboxes and checkpoints, with the room that they take and the guard that keeps
// them from filling the store. The methods here do the blocking work on threads.
#pragma once

#include <string>
#include <vector>

#include "base/event_loop.h"
#include "images/disks.h"
#include "jail/host/guard_process.h"
#include "supervisor/store/space.h"

namespace splox {

class DiskStore {
 public:
  // `are_plain` is true on a node without root. A disk is then a directory, and a copy of it takes
  // up its whole size.
  DiskStore(EventLoop& loop, images::Disks& files, Space& space, jail::GuardProcess& guard,
            bool are_plain)
      : loop_(loop), files_(files), space_(space), guard_(guard), are_plain_(are_plain) {}

  // Copies a disk that nothing writes to. The copy is refused if the store lacks the room.
  Task<void> Copy(std::string from, std::string to);
  Task<void> RequireRoomForCopy(std::string name);
  kj::Promise<void> Flush(const std::string& name);
  kj::Promise<void> Remove(std::vector<std::string> names);

  // Removes the disks in the background.
  void RemoveLater(std::vector<std::string> names) { loop_.Detach(Remove(std::move(names))); }

  bool are_plain() const { return are_plain_; }
  images::Disks& files() { return files_; }
  Space& space() { return space_; }
  jail::GuardProcess& guard() { return guard_; }

 private:
  EventLoop& loop_;
  images::Disks& files_;
  Space& space_;
  jail::GuardProcess& guard_;
  const bool are_plain_;
};

// A disk that no record names yet. It is removed with this object, unless Keep() was called.
class DraftDisk {
 public:
  // The disk's name starts with `owner`, which is a sandbox's id or kScratch.
  DraftDisk(DiskStore& disks, const std::string& owner);
  DraftDisk(const DraftDisk&) = delete;
  ~DraftDisk() noexcept;

  static constexpr char kScratch[] = "scratch";

  const std::string& name() const { return name_; }
  void Keep() { kept_ = true; }

 private:
  DiskStore& disks_;
  const std::string name_;
  bool kept_ = false;
};

}  // namespace splox

// Throw-away sandboxes in which the node reads and writes files that it does not trust.
#pragma once

#include <memory>
#include <vector>

#include "jail/host/jailer.h"
#include "supervisor/images/disk_store.h"
#include "supervisor/images/image_store.h"

namespace splox {

// A sandbox for the node's own use, which ends with this object.
class ScratchJail {
 public:
  using Ptr = std::shared_ptr<ScratchJail>;

  ScratchJail(kj::Own<jail::Jail> jail, std::shared_ptr<const void> held)
      : jail_(kj::mv(jail)), held_(std::move(held)) {}
  ~ScratchJail() noexcept;

  jail::Jail& jail() { return *jail_; }

  // Returns a socket on which the jail's pid 1 sends a descriptor of the jail's root.
  Task<Fd> HandOverRoot();

  kj::Promise<void> End();

 private:
  kj::Own<jail::Jail> jail_;
  std::shared_ptr<const void> held_;
};

// Launches the scratch jails of exports, imports, diffs and images, and tracks the running ones.
class ScratchJails {
 public:
  ScratchJails(EventLoop& loop, jail::Jailer& jailer, ImageStore& images, DiskStore& disks)
      : loop_(loop), jailer_(jailer), images_(images), disks_(disks) {}

  // Describes a jail on that image, without a disk.
  jail::JailRequest Plan(const images::Image& image, jail::IdRanges::Claim ids) const;

  // `held` lives until the sandbox has ended.
  kj::Promise<ScratchJail::Ptr> Launch(jail::JailRequest request,
                                       std::shared_ptr<const void> held = nullptr);

  // Launches a jail in which splox-unpack sees `disk` on top of `image`. An empty name gives a
  // blank disk. With kCompare the jail also shows the disk's own directories. With kFill it does
  // not, because an archive must never be able to write there.
  enum class Purpose { kCompare, kFill };
  kj::Promise<ScratchJail::Ptr> View(Purpose purpose, const images::Image& image, std::string disk,
                                     jail::IdRanges::Claim ids,
                                     std::shared_ptr<const void> held = nullptr,
                                     jail::Login login = {});

  // Kills every scratch jail at a shutdown. The jail of an export would otherwise last for as long
  // as its client does not read.
  void KillAll();

 private:
  Task<ScratchJail::Ptr> LaunchOn(jail::JailRequest request, std::string disk,
                                  std::shared_ptr<const void> held);

  EventLoop& loop_;
  jail::Jailer& jailer_;
  ImageStore& images_;
  DiskStore& disks_;
  std::vector<std::weak_ptr<ScratchJail>> launched_;
};

}  // namespace splox

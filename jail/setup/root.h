// Builds the sandbox's file tree, and makes it the root.
#pragma once

#include <vector>

#include "base/errors.h"
#include "jail/protocol/launch.pb.h"
#include "jail/protocol/login.h"
#include "jail/setup/namespaces.h"

namespace splox::jail {

Login LoginOf(const LaunchSpec& spec);

// Builds the tree in the launcher, since a user namespace may neither mount a disk nor give an
// overlay redirect_dir. The parts are assembled in the *stage*, a tmpfs that is the launcher's
// working directory. In the end it holds:
//
//   disk/     the disk image, a directory of the host, or one of the stage's tmpfs
//               NAME/, work/NAME/   each overlay's changes and scratch space
//               home/, tmp/         /home/user and /tmp
//               reserve/            room for the next start of a full disk
//   layer*/   the image's layers
//   volume*/  each volume's file system, whose data/ is what sandboxes see
//   root/     the finished tree
class RootBuilder {
 public:
  // Enters a private mount namespace, mounts the stage there, and changes into it.
  RootBuilder(const LaunchSpec& spec, Fd disk);

  void Build(Fd user_namespace);

  // Call it after Build, and before anything runs in the sandbox. The child may enter the tree
  // meanwhile.
  void Finish() const;

  // Zero if there is no quota.
  uint64_t disk_bytes() const { return disk_bytes_; }

  // The disk's loop device, after Build. Empty without a disk image.
  const std::string& disk_device() const { return disk_device_; }

  // Call it in the child, which must not keep a disk image open. The child does keep the lock of a
  // disk that is a directory.
  void Abandon() {
    if (!spec_.one_id()) disk_ = nullptr;
  }

 private:
  bool has_image() const { return spec_.has_disk() && !spec_.one_id(); }
  void MountDisk(int user_namespace);
  std::string Stage(const std::string& source, uint64_t attributes, int user_namespace);
  void MountOverlay(const Overlay& overlay, int user_namespace);
  void MountAroundSubmounts(const Overlay& overlay, int user_namespace);
  Owner OwnerFor(uint32_t uid, uint32_t gid) const;
  void MountPlainDirectory(const char* name, const char* target, mode_t mode, Owner owner);
  std::string StageVolume(const HostMount& mount, int user_namespace);
  void MountHostPath(const HostMount& mount, const std::string& path);
  void MakeWorkdir() const;

  const LaunchSpec& spec_;
  const Login login_;
  Fd disk_;
  uint64_t disk_bytes_;
  std::string disk_device_;
  Fd root_;
  int layers_ = 0;
};

// For the child, once the tree is built: makes it the root of a mount namespace of its own, with a
// fresh /proc, and lets go of the host's tree.
void PivotIntoRoot();

}  // namespace splox::jail

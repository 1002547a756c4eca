#include "jail/setup/root.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "base/descriptors.h"
#include "jail/loop_device.h"
#include "jail/mount_api.h"
#include "jail/protocol/layout.h"
#include "jail/setup/dev.h"
#include "jail/setup/disk_reserve.h"
#include "jail/setup/private_copy.h"
#include "jail/setup/second_home.h"
#include "jail/setup/sys.h"
#include "jail/setup/targets.h"

namespace splox::jail {
namespace {

constexpr uint64_t kReadOnly = kNoPrivileges | MOUNT_ATTR_RDONLY;
constexpr int kLazyUnmount = 2;  // MNT_DETACH, whose header clashes with <linux/mount.h>.

// Refuses an existing entry that is not a directory. If it were a link, whatever it leads to on the
// host would be mounted into the sandbox.
void MakeDirectory(const std::string& path, mode_t mode = 0755) {
  if (mkdir(path.c_str(), mode) == 0) return;
  if (errno != EEXIST) FailWithErrno("make the sandbox's directory", path);
  struct stat existing;
  Check(lstat(path.c_str(), &existing), "examine", path);
  if (!S_ISDIR(existing.st_mode)) Fail(kDiskIsDamaged + path + " is no directory");
}

// The image is sparse, so its inode tables read as zeros without being written (noinit_itable).
// Access times are off, because otherwise a read would change the disk and cost a checkpoint. After
// a write has failed, the disk becomes read-only.
Fd MountExt4(const std::string& device) {
  try {
    return NewFileSystem("ext4",
                         {{"source", device},
                          {"noinit_itable"},
                          {"discard"},
                          {"errors", "remount-ro"},
                          {"data_err", "abort"}},
                         kNoPrivileges | MOUNT_ATTR_NOATIME);
  } catch (...) {
    Fail(kDiskIsDamaged + CurrentFailure());
  }
}

// e2fsck puts files whose names it could not find in the disk's lost+found, which no sandbox sees.
// This moves them to the sandbox's /tmp.
void ShowLostFiles() {
  constexpr char kLost[] = "disk/lost+found", kShown[] = "disk/tmp/lost+found";
  std::error_code absent;
  if (std::filesystem::is_empty(kLost, absent) || absent) return;
  chmod(kLost, 0755);
  renameat2(AT_FDCWD, kLost, AT_FDCWD, kShown, RENAME_NOREPLACE);
}

uint64_t QuotaOf(const LaunchSpec& spec, int disk) {
  if (!spec.has_disk()) return spec.scratch_bytes();
  return spec.one_id() ? 0 : Check(lseek(disk, 0, SEEK_END), "measure the disk");
}

// A user namespace may not uncover what the host has mounted over, as an overlay would.
bool HasLockedSubmounts(const std::string& path) {
  const Fd clone(static_cast<int>(syscall(SYS_open_tree, AT_FDCWD, path.c_str(), OPEN_TREE_CLONE)));
  return clone.get() < 0 && errno == EINVAL;
}

}  // namespace

Login LoginOf(const LaunchSpec& spec) {
  if (!spec.has_login()) return {};
  const LoginSpec& given = spec.login();
  return {given.name(), given.uid(),    given.gid(), {given.groups().begin(), given.groups().end()},
          given.home(), given.workdir()};
}

RootBuilder::RootBuilder(const LaunchSpec& spec, Fd disk)
    : spec_(spec),
      login_(LoginOf(spec)),
      disk_(std::move(disk)),
      disk_bytes_(QuotaOf(spec, disk_)) {
  umask(0);
  Check(unshare(CLONE_NEWNS), "create a mount namespace");
  Check(syscall(SYS_mount, nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr),
        "make the mounts private");
  const uint64_t bytes = spec.has_disk() ? 1 << 20 : spec.scratch_bytes();
  const std::string owner = std::to_string(OwnerFor(0, 0).uid);
  const Fd stage = NewFileSystem("tmpfs",
                                 {{"mode", "755"},
                                  {"uid", owner},
                                  {"gid", owner},
                                  {"size", std::to_string(bytes)},
                                  {"nr_inodes", std::to_string(1024 + bytes / 4096)}},
                                 kNoPrivileges);
  Attach(stage, AT_FDCWD, spec.stage());
  Check(fchdir(stage), "enter", spec.stage());
}

void RootBuilder::Build(Fd user_namespace) {
  MakeDirectory("disk");
  if (spec_.has_disk()) MountDisk(user_namespace);
  const bool restarted = spec_.has_disk() && access("disk/work", F_OK) == 0;
  if (has_image() && restarted) ReleaseReserveIfFull();
  for (const Overlay& overlay : spec_.overlays()) MountOverlay(overlay, user_namespace);
  if (!spec_.home_in_root()) {
    const Login resident = login_.home == kHome ? login_ : Login();
    MountPlainDirectory("disk/home", kHome, 0755, OwnerFor(resident.uid, resident.gid));
  }
  if (!spec_.tmp_in_root()) MountPlainDirectory("disk/tmp", "/tmp", 01777, OwnerFor(0, 0));
  if (has_image() && restarted) ShowLostFiles();
  MountDev(root_, spec_, restarted);
  const Fd sys = spec_.has_sys() ? MountSys(root_, spec_) : Fd();
  MakeDirectoryInRoot(root_, "/proc");
  if (spec_.shows_disk()) {
    AttachInRoot(CloneMount(AT_FDCWD, "disk", Submounts::kLeave, 0), root_, kDiskPlace);
  }
  for (const HostMount& mount : spec_.mounts())
    MountHostPath(mount, mount.has_volume() ? StageVolume(mount, user_namespace) : mount.source());
  if (spec_.has_sys()) MakeReadOnly(sys);
  if (spec_.second_home()) AddSecondHome(root_, login_.home, "disk/" + spec_.overlays(0).name());
  if (spec_.has_sys() && login_.workdir != login_.home) MakeWorkdir();
}

void RootBuilder::Finish() const {
  // A jail that no later supervisor can reach only compares the disk or fills it from an archive,
  // which may need all of its room.
  if (has_image() && !spec_.listen_path().empty()) HoldReserve(disk_bytes_);
}

void RootBuilder::MountDisk(int user_namespace) {
  if (spec_.one_id()) {
    const std::string directory = std::filesystem::read_symlink(PathOf(disk_)).parent_path();
    Attach(CloneMount(AT_FDCWD, directory, Submounts::kLeave, kNoPrivileges), AT_FDCWD, "disk");
    return;
  }
  const LoopDevice device = AttachLoopDevice(disk_);
  disk_device_ = device.path;
  const Fd disk = MountExt4(device.path);
  if (!TryMapIds(disk, user_namespace)) FailWithErrno("map the ids of the disk");
  Attach(disk, AT_FDCWD, "disk");
}

// Linux 6.1 takes an overlay's directories only by path, so each is attached to the stage first.
std::string RootBuilder::Stage(const std::string& source, uint64_t attributes, int user_namespace) {
  const Fd mount = CloneMount(AT_FDCWD, source, Submounts::kLeave, attributes);
  // Without an id mapping, the mount's files belong to `nobody` and cannot be changed.
  if (!TryMapIds(mount, user_namespace) && attributes != kReadOnly && !spec_.one_id()) {
    Fail(
        "images need idmapped mounts, which the state directory's file system lacks. Move it to "
        "ext4, XFS or btrfs.");
  }
  std::string name = "layer" + std::to_string(layers_++);
  MakeDirectory(name);
  Attach(mount, AT_FDCWD, name);
  return name;
}

void RootBuilder::MountOverlay(const Overlay& overlay, int user_namespace) {
  if (spec_.one_id() && overlay.target() == "/usr" && HasLockedSubmounts("/usr")) {
    return MountAroundSubmounts(overlay, user_namespace);
  }
  const std::string disk =
      overlay.draft().empty() ? "disk" : Stage(overlay.draft(), kNoPrivileges, user_namespace);
  const std::string upper = disk + "/" + overlay.name();
  const std::string work = disk + "/work/" + overlay.name();
  for (const std::string& directory : {upper, disk + "/work", work}) MakeDirectory(directory);
  if (overlay.layers().empty()) {
    return AttachInRoot(CloneMount(AT_FDCWD, upper, Submounts::kLeave, 0), root_, overlay.target());
  }
  std::string options = spec_.one_id() ? "userxattr" : "redirect_dir=on";
  if (!overlay.draft().empty()) options += ",volatile";  // Whoever made the draft flushes it.
  // Without xino, a directory gets a new inode number whenever it leaves the kernel's cache.
  options += spec_.one_id() ? ",xino=off" : ",xino=on";
  options += ",index=off,metacopy=off,lowerdir=";
  for (const std::string& layer : overlay.layers()) {
    options += Stage(layer, kReadOnly, user_namespace) + ":";
  }
  options.back() = ',';
  options += "upperdir=" + upper + ",workdir=" + work;

  const bool is_root = root_.get() < 0;
  if (is_root) MakeDirectory("root");
  const Fd point = is_root ? Open("root", O_PATH) : MakeDirectoryInRoot(root_, overlay.target());
  Check(syscall(SYS_mount, "overlay", PathOf(point).c_str(), "overlay",
                MS_NOSUID | MS_NODEV | MS_NOATIME, options.c_str()),
        "mount the overlay for", overlay.target());
  if (is_root) root_ = Open("root", O_PATH | O_DIRECTORY);
}

// Mounts the lower layer read-only with its submounts, and then mounts a separate overlay for each
// directory of the upper layer.
void RootBuilder::MountAroundSubmounts(const Overlay& overlay, int user_namespace) {
  namespace fs = std::filesystem;
  const fs::path lower = overlay.layers(1);
  AttachInRoot(CloneMount(AT_FDCWD, lower, Submounts::kInclude, kReadOnly), root_,
               overlay.target());
  for (const fs::path& upper : fs::directory_iterator(overlay.layers(0))) {
    const std::string name = upper.filename();
    if (!fs::is_directory(fs::symlink_status(lower / name))) continue;
    Overlay part;
    part.set_target(overlay.target() + "/" + name);
    part.set_name(overlay.name() + "-" + name);
    part.add_layers(upper);
    const bool is_opaque = getxattr(upper.c_str(), "user.overlay.opaque", nullptr, 0) > 0;
    if (!is_opaque) part.add_layers(lower / name);
    MountOverlay(part, user_namespace);
  }
}

// The ids that the launcher sees for those of the sandbox.
Owner RootBuilder::OwnerFor(uint32_t uid, uint32_t gid) const {
  if (spec_.one_id()) return {0, 0};
  return {spec_.first_host_id() + uid, spec_.first_host_id() + gid};
}

void RootBuilder::MountPlainDirectory(const char* name, const char* target, mode_t mode,
                                      Owner owner) {
  MakeDirectory(name, mode);
  Check(lchown(name, owner.uid, owner.gid), "set the owner of", target);
  AttachInRoot(CloneMount(AT_FDCWD, name, Submounts::kLeave, 0), root_, target);
}

// Returns the path of the volume's files. Sandboxes that mount the same device share one file
// system, and each sees its ids as their own.
std::string RootBuilder::StageVolume(const HostMount& mount, int user_namespace) {
  const std::string& name = mount.volume().id();
  std::string top = mount.source();
  if (!spec_.one_id() && mkdir((top = name).c_str(), 0755) == 0) {
    const Fd volume = MountExt4(mount.source());
    if (!TryMapIds(volume, user_namespace)) FailWithErrno("map the ids of a volume");
    Attach(volume, AT_FDCWD, top);
    MakeDirectory(top + "/empty");
    AttachInRoot(CloneMount(AT_FDCWD, top + "/empty", Submounts::kLeave, kReadOnly), root_,
                 kVolumePlace + name);
  }
  std::string data = top + "/data";
  if (mkdir(data.c_str(), 0755) == 0) {
    const Owner owner = OwnerFor(mount.volume().uid(), mount.volume().gid());
    Check(lchown(data.c_str(), owner.uid, owner.gid), "set the owner of", mount.target());
  }
  MakeDirectory(data);
  return data;
}

void RootBuilder::MountHostPath(const HostMount& mount, const std::string& path) {
  // Without root, the kernel lets no one change the flags for access times.
  const uint64_t mark = mount.has_volume() || spec_.one_id() ? 0 : kMarkOfHostMounts;
  Fd tree = CloneMount(AT_FDCWD, path, Submounts::kInclude,
                       mount.writable() ? kNoPrivileges | mark : kReadOnly);
  const Owner user = OwnerFor(login_.uid, login_.gid);
  if (mount.owner_is_user() && !spec_.one_id()) {
    struct stat source;
    Check(fstat(tree, &source), "examine", path);
    const Fd map = MapOwner({source.st_uid, source.st_gid}, user);
    // Without an id mapping, a read-only mount that everyone may read is still usable. A writable
    // mount would not be.
    if (!TryMapIds(tree, map) && (mount.writable() || (source.st_mode & S_IROTH) == 0)) {
      Fail("cannot show the owner of " + path +
           " as user: its file system, or one mounted below it, has no idmapped mounts. Move it "
           "to ext4, XFS or btrfs, or make it readable by all and mount it read-only.");
    }
  }
  if (mount.private_copy()) tree = MakePrivateCopy(spec_, path, std::move(tree), user.uid);
  AttachInRoot(tree, root_, mount.target());
}

// A failure is no error: the sandbox has to start, so that whatever is in the way can be removed.
void RootBuilder::MakeWorkdir() const {
  if (TryOpenInRoot(root_, login_.workdir, O_PATH).get() >= 0) return;
  kj::runCatchingExceptions([this] {
    const Owner owner = OwnerFor(login_.uid, login_.gid);
    const Fd made = MakeDirectoryInRoot(root_, login_.workdir);
    Check(fchownat(made, "", owner.uid, owner.gid, AT_EMPTY_PATH), "hand over", login_.workdir);
  });
}

void PivotIntoRoot() {
  // Copying the mounts into a less privileged namespace locks their read-only, nosuid and nodev
  // flags. It also pins each to its parent, so the new root has to be a bind mount.
  Check(unshare(CLONE_NEWNS), "create the mount namespace (see user.max_mnt_namespaces)");
  const Fd root = CloneMount(AT_FDCWD, "root", Submounts::kInclude, 0);
  Attach(root, AT_FDCWD, "root");
  // The kernel grants a new /proc only while the host's is in view.
  AttachInRoot(NewFileSystem("proc", {}, kNoPrivileges | MOUNT_ATTR_NOEXEC), root, "/proc");
  Check(fchdir(root), "enter the new root");
  Check(syscall(SYS_pivot_root, ".", "."), "pivot into the new root");
  Check(syscall(SYS_umount2, ".", kLazyUnmount), "detach the host's root");
  Check(chdir("/"), "enter the new root");
}

}  // namespace splox::jail

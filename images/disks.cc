#include "images/disks.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "jail/descriptors.h"
#include "jail/host/host_process.h"
#include "jail/host_root.h"
#include "jail/loop_device.h"
#include "jail/mount_api.h"

namespace splox::images {
namespace {

namespace fs = std::filesystem;

// The label is the version of what a disk holds, which jail/setup/root.h lays out.
constexpr char kDiskFormat[] = "splox-disk-1";
constexpr char kPoolFormat[] = "splox-pool-1";
constexpr uint64_t kSmallestPool = 1ULL << 30;
constexpr uint64_t kLargestPool = 8ULL << 40;
constexpr char kPlainLock[] = "splox-plain-1.lock";
constexpr char kFirstExtraFd[] = "/proc/self/fd/3";

std::string DiskName(const std::string& id) { return id + ".ext4"; }

// A file has no name until it is whole, so a crash leaves nothing half made.
Fd NewUnnamedFile(int directory, uint64_t bytes) {
  Fd file = CheckFd(openat(directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600), "create a disk");
  Check(ftruncate(file, static_cast<off_t>(bytes)), "size a disk");
  return file;
}

void Publish(int file, int directory, const std::string& name) {
  Check(fsync(file), "write", name);
  Check(linkat(AT_FDCWD, PathOf(file).c_str(), directory, name.c_str(), AT_SYMLINK_FOLLOW),
        "create", name);
  Check(fsync(directory), "write the directory of", name);
}

bool HasReflinks(int directory) {
  const Fd original = NewUnnamedFile(directory, 4096);
  return ioctl(NewUnnamedFile(directory, 0), FICLONE, original.get()) == 0;
}

Fd OpenDirectory(const fs::path& path) {
  fs::create_directories(path);
  return Open(path, O_RDONLY | O_DIRECTORY);
}

}  // namespace

void Disks::Create(const std::string& id, uint64_t bytes) {
  if (!jail::IsHostRoot()) {
    const Fd directory = OpenDirectory(PlainDirectory(id));
    Check(fsync(Open(PlainDirectory(id) / kPlainLock, O_WRONLY | O_CREAT, 0600)), "write", id);
    Check(fsync(directory), "write the directory of", id);
    return;
  }
  const Fd disk = NewUnnamedFile(Store(), 0);
  Check(ioctl(disk, FICLONE, OpenTemplate(bytes).get()), "clone a disk in", directory_.native());
  Publish(disk, Store(), DiskName(id));
}

Fd Disks::OpenExclusively(const std::string& id) {
  Fd disk = jail::IsHostRoot() ? CheckFd(openat(Store(), DiskName(id).c_str(), O_RDWR | O_CLOEXEC),
                                         "open the disk", id)
                               : Open(PlainDirectory(id) / kPlainLock, O_RDONLY);
  // The kernel detaches a loop device a moment after the unmount.
  for (int waits_left = 60'000; flock(disk, LOCK_EX | LOCK_NB) < 0; --waits_left) {
    if (errno != EWOULDBLOCK) FailWithErrno("lock the disk", id);
    if (waits_left == 0)
      Fail("the sandbox's disk is still in use; `losetup` or `lslocks` shows by what");
    usleep(1000);
  }
  return disk;
}

void Disks::Remove(const std::string& id) {
  if (!jail::IsHostRoot()) return jail::RemoveUntrustedTree(PlainDirectory(id));
  if (unlinkat(Store(), DiskName(id).c_str(), 0) < 0 && errno != ENOENT) {
    FailWithErrno("delete the disk", id);
  }
}

uint64_t Disks::FreeInPool() const {
  struct statvfs pool;
  return fstatvfs(pool_, &pool) == 0 ? pool.f_bavail * pool.f_frsize : UINT64_MAX;
}

fs::path Disks::PlainDirectory(const std::string& id) const { return directory_ / "plain" / id; }

int Disks::Store() {
  const std::lock_guard lock(mutex_);
  if (store_.get() < 0) {
    // Whichever place was chosen first stays the place.
    const bool in_place =
        !fs::exists(directory_ / "pool.xfs") &&
        (fs::exists(directory_ / "files") || HasReflinks(OpenDirectory(directory_)));
    store_ = in_place ? OpenDirectory(directory_ / "files") : MountPool();
  }
  return store_;
}

Fd Disks::MountPool() {
  const fs::path path = directory_ / "pool.xfs";
  if (!fs::exists(path)) {
    const Fd directory = OpenDirectory(directory_);
    const uint64_t bytes = std::clamp(fs::space(directory_).capacity, kSmallestPool, kLargestPool);
    const Fd pool = NewUnnamedFile(directory, bytes & ~0xfffffULL);
    jail::RunSystemProgram({"mkfs.xfs", "-q", "-K", "-L", kPoolFormat, "-m", "reflink=1", "-s",
                            "size=4096", "-l", "size=64m", kFirstExtraFd},
                           "xfsprogs", {pool});
    Publish(pool, directory, path.filename());
  }
  // Sandboxes that outlived the last supervisor keep the pool mounted. Through their loop device
  // this mount shares that file system; through a second one it would corrupt it.
  const Fd pool = Open(path, O_RDWR);
  auto device = jail::FindLoopDevice(pool);
  if (!device) {
    Check(flock(pool, LOCK_EX), "lock", path.native());
    device = jail::AttachLoopDevice(pool);
  }
  pool_mount_ = jail::NewFileSystem("xfs", {{"source", device->path}, {"discard"}, {"nouuid"}},
                                    jail::kNoPrivileges);
  pool_ = pool_mount_;
  return Open(PathOf(pool_mount_), O_RDONLY | O_DIRECTORY);
}

Fd Disks::OpenTemplate(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  const std::string name = std::string(kDiskFormat) + "-" + std::to_string(bytes) + ".template";
  Fd existing(openat(Store(), name.c_str(), O_RDONLY | O_CLOEXEC));
  if (existing.get() >= 0) return existing;
  Fd made = NewUnnamedFile(Store(), bytes);
  jail::RunSystemProgram({"mkfs.ext4", "-q", "-F", "-L", kDiskFormat, "-b", "4096", "-i", "8192",
                          "-I", "256", "-m", "0", "-O", "^resize_inode,sparse_super2", "-E",
                          "lazy_itable_init=1,lazy_journal_init=1,nodiscard", kFirstExtraFd},
                         "e2fsprogs", {made});
  Publish(made, Store(), name);
  return made;
}

}  // namespace splox::images

#include "images/disks.h"

#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <thread>
#include <utility>

#include "base/descriptors.h"
#include "base/host_process.h"
#include "base/host_root.h"
#include "images/extents.h"
#include "jail/mount_api.h"
#include "jail/pool_trim.h"

namespace splox::images {
namespace {

namespace fs = std::filesystem;

// The label is the version of what a disk holds, which jail/setup/root.h lays out.
constexpr char kDiskFormat[] = "splox-disk-1";
constexpr char kPoolFormat[] = "splox-pool-1";
// How much larger the pool is than the host's file system.
constexpr uint64_t kPoolSurplus = 1ULL << 40;
constexpr uint64_t kLargestPool = 8ULL << 40;
constexpr char kPlainLock[] = "splox-plain-1.lock";
constexpr char kFirstExtraFd[] = "/proc/self/fd/3";
constexpr char kImageSuffix[] = ".ext4";
constexpr std::chrono::milliseconds kTrimTimeout(500);
constexpr int kUnmountTimeoutMs = 60'000;
constexpr uint64_t kExtentsFreedAtOnce = 1000;

// The extent size hint of an image. A clone takes time for each extent, and without the hint XFS
// makes tens of times as many. But with it, a write of one block can allocate a whole extent. That
// is harmless only in the pool's surplus, where unwritten blocks cost the host nothing.
constexpr uint32_t kExtentBytes = 1 << 20;

std::string DiskName(const std::string& id) { return id + kImageSuffix; }

// A file has no name until it is whole, so a crash leaves nothing half made.
Fd NewUnnamedFile(int directory, uint64_t bytes) {
  Fd file = CheckFd(openat(directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600), "create a disk");
  Check(ftruncate(file, static_cast<off_t>(bytes)), "size a disk");
  return file;
}

void Name(int file, int directory, const std::string& name) {
  Check(linkat(AT_FDCWD, PathOf(file).c_str(), directory, name.c_str(), AT_SYMLINK_FOLLOW),
        "create", name);
}

void Publish(int file, int directory, const std::string& name) {
  Check(fsync(file), "write", name);
  Name(file, directory, name);
  Check(fsync(directory), "write the directory of", name);
}

bool HasReflinks(int directory) {
  const Fd original = NewUnnamedFile(directory, 4096);
  return ioctl(NewUnnamedFile(directory, 0), FICLONE, original.get()) == 0;
}

// The kernel detaches a loop device, which holds this lock, a moment after the unmount.
bool LockWithin(int disk, int milliseconds) {
  for (; flock(disk, LOCK_EX | LOCK_NB) < 0; --milliseconds) {
    if (errno != EWOULDBLOCK) FailWithErrno("lock a disk");
    if (milliseconds == 0) return false;
    usleep(1000);
  }
  return true;
}

Fd OpenDirectory(const fs::path& path) {
  fs::create_directories(path);
  return Open(path, O_RDONLY | O_DIRECTORY);
}

}  // namespace

void Disks::Create(const std::string& id, uint64_t bytes) {
  if (!IsHostRoot()) {
    const Fd directory = OpenDirectory(PlainDirectory(id));
    Check(fsync(Open(PlainDirectory(id) / kPlainLock, O_WRONLY | O_CREAT, 0600)), "write", id);
    Check(fsync(directory), "write the directory of", id);
    return;
  }
  CloneImage(OpenTemplate(bytes), id);
  Flush(id);
}

void Disks::CloneImage(int from, const std::string& to) {
  const Fd disk = NewUnnamedFile(Store(), 0);
  const fsxattr hint{.fsx_xflags = FS_XFLAG_EXTSIZE, .fsx_extsize = kExtentBytes};
  const uint64_t bytes = Check(lseek(from, 0, SEEK_END), "measure a disk");
  if (pool_ >= 0 && FreeInPool() > bytes + kPoolSurplus / 2) {
    Check(ioctl(disk, FS_IOC_FSSETXATTR, &hint), "set the extent size of a disk");
  }
  Check(ioctl(disk, FICLONE, from), "clone a disk in", directory_.native());
  Name(disk, Store(), DiskName(to));
}

void Disks::Copy(const std::string& from, const std::string& to) {
  std::unique_lock lock(use_mutex_);
  if (being_removed_.contains(from)) Fail("the files to be copied have just been removed");
  const auto use = being_copied_.insert(from);
  lock.unlock();
  KJ_DEFER(lock.lock(); being_copied_.erase(use); use_ended_.notify_all());
  if (damaged_.Has(from)) damaged_.Add(to);
  if (IsHostRoot()) return CloneImage(OpenImage(from, O_RDONLY), to);
  KJ_ON_SCOPE_FAILURE(RemoveUntrustedTree(PlainDirectory(to)));
  RunHostProgram(jail_program_, {"splox-jail", "copy", PlainDirectory(from), PlainDirectory(to)});
}

void Disks::Flush(const std::string& id) {
  if (IsHostRoot()) {
    Check(fsync(OpenImage(id, O_RDONLY)), "write the disk", id);
    Check(fsync(Store()), "write the directory of", id);
  } else {
    Check(syncfs(Open(PlainDirectory(id), O_RDONLY)), "write the disk", id);
  }
}

Fd Disks::OpenImage(const std::string& id, int flags) {
  return CheckFd(openat(Store(), DiskName(id).c_str(), flags | O_CLOEXEC), "open the disk", id);
}

Fd Disks::OpenExclusively(const std::string& id) {
  Fd disk = IsHostRoot() ? OpenImage(id, O_RDWR) : Open(PlainDirectory(id) / kPlainLock, O_RDONLY);
  if (!LockWithin(disk, kUnmountTimeoutMs)) {
    Fail("the sandbox's disk is still in use; `losetup` or `lslocks` shows by what");
  }
  return disk;
}

bool Disks::RepairIfDamaged(const std::string& id, int disk) {
  if (!IsHostRoot() || (!damaged_.Has(id) && !RecordsErrors(disk))) return false;
  damaged_.Add(id);
  Repair(disk);
  damaged_.Remove(id);
  return true;
}

bool Disks::GrowIfSmaller(const std::string& id, int disk, uint64_t bytes) {
  if (!IsHostRoot() || std::cmp_greater_equal(lseek(disk, 0, SEEK_END), bytes)) return false;
  const std::string draft = id + "-grown";
  RemoveImage(draft);
  CloneImage(disk, draft);
  KJ_ON_SCOPE_FAILURE(RemoveImage(draft));
  const Fd grown = OpenImage(draft, O_RDWR);
  Repair(grown);
  Check(ftruncate(grown, static_cast<off_t>(bytes)), "size a disk");
  RunSystemProgram({"resize2fs", kFirstExtraFd}, "e2fsprogs", {grown});
  // resize2fs cuts off a last block group that is too small to use.
  Check(ftruncate(grown, static_cast<off_t>(bytes)), "size a disk");
  Check(fsync(grown), "write the disk", id);
  Check(renameat(Store(), DiskName(draft).c_str(), Store(), DiskName(id).c_str()), "replace", id);
  Check(fsync(Store()), "write the directory of", id);
  return true;
}

// A mount through a second device would corrupt the file system.
jail::LoopDevice Disks::Share(const std::string& id) {
  if (!IsHostRoot()) return {PlainDirectory(id), Fd()};
  const std::lock_guard lock(sharing_mutex_);
  if (auto device = devices_.Find(OpenImage(id, O_RDONLY))) return std::move(*device);
  const Fd disk = OpenExclusively(id);
  RepairIfDamaged(id, disk);
  return jail::AttachLoopDevice(disk);
}

void Disks::CopyShared(const std::string& from, const std::string& to) {
  if (IsHostRoot()) {
    if (auto device = devices_.Find(OpenImage(from, O_RDONLY)))
      LiveImage(std::move(*device))->WriteOut();
  }
  Copy(from, to);
}

bool Disks::AwaitUnmount(const std::string& id) {
  const Fd disk = OpenExclusively(id);
  return IsHostRoot() && (RecordsErrors(disk) || HasJournalInUse(disk)) && damaged_.Add(id);
}

void Disks::Compact(const std::string& id, Compaction& compaction,
                    const std::function<bool(uint64_t)>& has_room) {
  if (IsHostRoot()) compaction.Compact(OpenImage(id, O_RDWR), Store(), has_room);
}

std::shared_ptr<LiveDisk> Disks::OpenLive(const std::string& id) {
  if (!IsHostRoot()) return LiveDirectory(jail_program_, PlainDirectory(id));
  auto device = devices_.Find(OpenImage(id, O_RDONLY));
  if (!device) Fail("the sandbox has stopped");
  return LiveImage(std::move(*device));
}

std::string Disks::DeviceOf(const std::string& id) {
  const auto device = devices_.Find(OpenImage(id, O_RDONLY));
  if (!device) Fail("the sandbox has stopped");
  return device->path;
}

void Disks::Remove(const std::vector<std::string>& ids) {
  for (const std::string& id : ids) {
    if (pins_.Defers(id)) continue;
    std::unique_lock lock(use_mutex_);
    const auto use = being_removed_.insert(id);
    use_ended_.wait(lock, [&] { return !being_copied_.contains(id); });
    lock.unlock();
    KJ_DEFER(lock.lock(); being_removed_.erase(use));
    IsHostRoot() ? RemoveImage(id) : RemoveUntrustedTree(PlainDirectory(id));
    damaged_.Remove(id);
  }
  if (ids.empty()) return;
  has_removed_ = true;
  if (pool_ >= 0) GiveBack(kExtentBytes);  // The disk guard trims the smaller pieces.
}

uint64_t Disks::GiveBack(uint64_t least_bytes_of_a_piece) {
  if (pool_ < 0) {
    // btrfs counts space as free only after its next commit.
    if (has_removed_.exchange(false) && IsHostRoot()) syncfs(Store());
    return 0;
  }
  return jail::TrimPool(Store(), Open(directory_ / jail::kPoolFile, O_RDONLY), kTrimTimeout,
                        least_bytes_of_a_piece);
}

void Disks::RemoveImage(const std::string& id) {
  const Fd image(openat(Store(), DiskName(id).c_str(), O_WRONLY | O_CLOEXEC));
  if (image.get() < 0 && errno == ENOENT) return;
  Check(unlinkat(Store(), DiskName(id).c_str(), 0), "delete the disk", id);
  // Truncates the image in steps. Otherwise XFS would free its blocks later and all at once, and
  // the other disks would wait for that.
  std::vector<off_t> cuts;
  uint64_t extents = 0;
  ForEachExtent(image, [&](const fiemap_extent& extent) {
    if (++extents % kExtentsFreedAtOnce == 0) cuts.push_back(static_cast<off_t>(extent.fe_logical));
  });
  if (!LockWithin(image, cuts.empty() ? 0 : kUnmountTimeoutMs)) return;
  for (; !cuts.empty(); cuts.pop_back()) {
    const auto began = std::chrono::steady_clock::now();
    Check(ftruncate(image, cuts.back()), "empty the disk", id);
    std::this_thread::sleep_for(std::chrono::steady_clock::now() - began);
  }
  Check(ftruncate(image, 0), "empty the disk", id);
}

std::vector<std::string> Disks::List() {
  // Avoids Store(), which would make the pool. The caller may be cleaning up after a failure to
  // make it.
  if (IsHostRoot() && !fs::exists(directory_ / jail::kPoolFile) &&
      !fs::exists(directory_ / "files"))
    return {};
  const Fd plain = IsHostRoot() ? Fd() : OpenDirectory(PlainDirectory(""));
  std::vector<std::string> ids;
  for (const fs::path& path :
       fs::directory_iterator(PathOf(plain.get() < 0 ? Store() : plain.get()))) {
    if (plain.get() >= 0 || path.extension() == kImageSuffix) ids.push_back(path.stem());
  }
  return ids;
}

std::vector<uint64_t> Disks::Measure(const std::vector<std::string>& ids) {
  std::vector<uint64_t> bytes;
  bytes.reserve(ids.size());
  Extents seen;
  for (const std::string& id : ids) {
    if (!IsHostRoot()) {
      bytes.push_back(CostOfCopy(id));
      continue;
    }
    const Fd image(openat(Store(), DiskName(id).c_str(), O_RDONLY | O_CLOEXEC));
    bytes.push_back(image.get() < 0 ? 0 : seen.AddFile(image));
  }
  return bytes;
}

uint64_t Disks::CostOfCopy(const std::string& id) {
  return IsHostRoot() ? 0 : SurveyDirectory(jail_program_, PlainDirectory(id)).bytes;
}

uint64_t Disks::FreeInPool() const {
  struct statvfs pool;
  return fstatvfs(pool_, &pool) == 0 ? pool.f_bavail * pool.f_frsize : UINT64_MAX;
}

Fd Disks::OpenStore() {
  return IsHostRoot() ? Duplicate(Store()) : OpenDirectory(PlainDirectory(""));
}

std::string Disks::NameInStore(const std::string& id) { return IsHostRoot() ? DiskName(id) : id; }

fs::path Disks::PlainDirectory(const std::string& id) const { return directory_ / "plain" / id; }

int Disks::Store() {
  const std::lock_guard lock(mutex_);
  if (store_.get() < 0) {
    // Once disks/files/ or the pool exists, it stays the store.
    const bool in_place =
        !fs::exists(directory_ / jail::kPoolFile) &&
        (fs::exists(directory_ / "files") || HasReflinks(OpenDirectory(directory_)));
    store_ = in_place ? OpenDirectory(directory_ / "files") : MountPool();
  }
  return store_;
}

Fd Disks::MountPool() {
  const fs::path path = directory_ / jail::kPoolFile;
  if (!fs::exists(path)) {
    const Fd directory = OpenDirectory(directory_);
    const uint64_t bytes = std::min(fs::space(directory_).capacity + kPoolSurplus, kLargestPool);
    const Fd pool = NewUnnamedFile(directory, bytes & ~0xfffffULL);
    RunSystemProgram({"mkfs.xfs", "-q", "-K", "-L", kPoolFormat, "-m", "reflink=1", "-s",
                      "size=4096", "-l", "size=64m", kFirstExtraFd},
                     "xfsprogs", {pool});
    Publish(pool, directory, path.filename());
  }
  // Sandboxes that outlived the last supervisor keep the pool mounted. A mount through their loop
  // device shares that file system, while a mount through a second device would corrupt it.
  const Fd pool = Open(path, O_RDWR);
  auto device = devices_.Find(pool);
  if (!device) {
    Check(flock(pool, LOCK_EX), "lock", path.native());
    device = jail::AttachLoopDevice(pool);
  }
  pool_mount_ =
      jail::NewFileSystem("xfs", {{"source", device->path}, {"nouuid"}}, jail::kNoPrivileges);
  pool_ = pool_mount_;
  return Open(PathOf(pool_mount_), O_RDONLY | O_DIRECTORY);
}

Fd Disks::OpenTemplate(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  const std::string name = std::string(kDiskFormat) + "-" + std::to_string(bytes) + ".template";
  Fd existing(openat(Store(), name.c_str(), O_RDONLY | O_CLOEXEC));
  if (existing.get() >= 0) return existing;
  Fd made = NewUnnamedFile(Store(), bytes);
  RunSystemProgram({"mkfs.ext4", "-q", "-F", "-L", kDiskFormat, "-b", "4096", "-i", "8192", "-I",
                    "256", "-m", "0", "-O", "^resize_inode,sparse_super2", "-E",
                    "lazy_itable_init=1,lazy_journal_init=1,nodiscard", kFirstExtraFd},
                   "e2fsprogs", {made});
  Publish(made, Store(), name);
  return made;
}

}  // namespace splox::images

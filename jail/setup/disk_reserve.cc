#include "jail/setup/disk_reserve.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/descriptors.h"

namespace splox::jail {
namespace {

constexpr char kReserve[] = "disk/reserve";

// Each file holds an inode, as their directory does, and the first file holds the blocks. An
// overlay needs three inodes while it is being mounted; the others are for new mount points.
constexpr const char* kReserveFiles[] = {"blocks", "1", "2", "3"};
constexpr uint64_t kBytesForAStart = 128 << 10;

// On a full disk, ext4 takes the blocks of extent trees from a pool of its own, of at most 16 MiB,
// and freed blocks refill that pool first. Extent trees need less than 1/128 of a disk.
uint64_t ReserveBytes(uint64_t disk_bytes) {
  return kBytesForAStart + std::min<uint64_t>(disk_bytes / 128, 16 << 20);
}

// A disk that was filled before it had a reserve can free only these directories, if they are
// empty. The start makes the mount points again, and e2fsck makes lost+found.
void ReleaseSpareDirectories() {
  const Fd home(open("disk/home", O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  unlinkat(home, "tools", AT_REMOVEDIR);
  rmdir("disk/tmp");
  rmdir("disk/lost+found");
}

}  // namespace

void ReleaseReserveIfFull() {
  struct statvfs space;
  Check(statvfs("disk", &space), "measure the disk");
  if (space.f_favail > std::size(kReserveFiles) &&
      space.f_bavail * space.f_frsize >= kBytesForAStart) {
    return;
  }
  if (std::filesystem::remove_all(kReserve) <= std::size(kReserveFiles)) ReleaseSpareDirectories();
  // ext4 hands out freed blocks only once its journal is written.
  Check(syncfs(Open("disk", O_RDONLY | O_DIRECTORY)), "write the disk");
}

// A failure is no error: the next start that finds room takes the rest.
void HoldReserve(uint64_t disk_bytes) {
  mkdir(kReserve, 0700);
  const Fd reserve(open(kReserve, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  for (const char* name : kReserveFiles) mknodat(reserve, name, S_IFREG | 0600, 0);
  const Fd blocks(openat(reserve, kReserveFiles[0], O_WRONLY | O_NOFOLLOW | O_CLOEXEC));
  const auto wanted = static_cast<off_t>(ReserveBytes(disk_bytes));
  if (lseek(blocks, 0, SEEK_END) < wanted) fallocate(blocks, 0, 0, wanted);
}

}  // namespace splox::jail

#include "jail/setup/dev.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cstring>

#include "jail/mount_api.h"
#include "jail/setup/targets.h"

namespace splox::jail {
namespace {

constexpr struct {
  const char* name;
  unsigned major, minor;
} kDevices[] = {{"null", 1, 3},   {"zero", 1, 5},    {"full", 1, 7},
                {"random", 1, 8}, {"urandom", 1, 9}, {"tty", 5, 0}};

constexpr struct {
  const char* name;
  const char* target;
} kLinks[] = {{"fd", "/proc/self/fd"},
              {"stdin", "/proc/self/fd/0"},
              {"stdout", "/proc/self/fd/1"},
              {"stderr", "/proc/self/fd/2"},
              {"ptmx", "pts/ptmx"}};

void AttachBelow(int dev, const char* name, const Fd& mount) {
  Check(mkdirat(dev, name, 0755), "make /dev's", name);
  Attach(mount, dev, name);
}

}  // namespace

void MountDev(int root, const LaunchSpec& spec, bool restarted) {
  const bool borrow = spec.one_id();  // Without root, the launcher cannot make devices.
  // This is the only file system of the sandbox that allows devices. No process inside may make a
  // device.
  const Fd dev = NewFileSystem("tmpfs", {{"mode", "755"}, {"size", "64m"}, {"nr_inodes", "8192"}},
                               MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC);
  AttachInRoot(dev, root, "/dev");
  for (const auto& [name, major, minor] : kDevices) {
    Check(mknodat(dev, name, (borrow ? S_IFREG : S_IFCHR) | 0666, makedev(major, minor)),
          "make the device", name);
    if (!borrow) continue;
    const std::string original = std::string("/dev/") + name;
    Attach(CloneMount(AT_FDCWD, original, Submounts::kLeave, MOUNT_ATTR_RDONLY), dev, name);
  }
  if (spec.nested())
    Check(mknodat(dev, "fuse", S_IFCHR | 0666, makedev(10, 229)), "make the device", "fuse");
  for (const auto& [name, target] : kLinks) {
    Check(symlinkat(target, dev, name), "make the link", name);
  }
  if (restarted)
    Check(mknodat(dev, basename(kRestartMark), S_IFREG | 0444, 0), "make", kRestartMark);
  AttachBelow(dev, "pts",
              NewFileSystem("devpts", {{"ptmxmode", "666"}, {"mode", "620"}, {"max", "256"}},
                            MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC));
  AttachBelow(
      dev, "shm",
      NewFileSystem("tmpfs", {{"size", std::to_string(spec.shm_bytes())}, {"nr_inodes", "65536"}},
                    kNoPrivileges));
}

}  // namespace splox::jail

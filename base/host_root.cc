#include "base/host_root.h"

#include <sys/stat.h>
#include <unistd.h>

namespace splox {

bool IsHostRoot() {
  // /proc belongs to the machine's root, so its owner shows as uid 0 only if our uid 0 is that
  // root.
  struct stat proc {};
  stat("/proc", &proc);
  return geteuid() == 0 && proc.st_uid == 0;
}

}  // namespace splox

#include "base/host_root.h"

#include <sys/stat.h>
#include <unistd.h>

namespace splox {

bool IsHostRoot() {
  // /proc belongs to the machine's root, as whom a user namespace may or may not show us.
  struct stat proc {};
  stat("/proc", &proc);
  return geteuid() == 0 && proc.st_uid == 0;
}

}  // namespace splox

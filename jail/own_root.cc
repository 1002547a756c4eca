#include "jail/own_root.h"

#include <sched.h>
#include <unistd.h>

#include "base/descriptors.h"

namespace splox::jail {

void AssumeOwnRoot() {
  const std::string uid = std::to_string(geteuid()), gid = std::to_string(getegid());
  Check(unshare(CLONE_NEWUSER), "create a user namespace (`splox-node doctor` says why)");
  if (!TryWriteControl("/proc/self/setgroups", "deny") ||
      !TryWriteControl("/proc/self/uid_map", "0 " + uid + " 1") ||
      !TryWriteControl("/proc/self/gid_map", "0 " + gid + " 1")) {
    FailWithErrno("use a user namespace (`splox-node doctor` says why)");
  }
}

}  // namespace splox::jail

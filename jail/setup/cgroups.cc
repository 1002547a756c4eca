#include "jail/setup/cgroups.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/descriptors.h"

namespace splox::jail {

Fd CreateCgroups(const LaunchSpec& spec) {
  for (const CgroupSpec& cgroup : spec.cgroups()) {
    Check(mkdir(cgroup.directory().c_str(), 0755), "create the cgroup", cgroup.directory());
    // Whatever the umask, any user of the sandbox may read its limits in /sys.
    Check(chmod(cgroup.directory().c_str(), 0755), "set the mode of", cgroup.directory());
    for (const auto& setting : cgroup.settings()) {
      const std::string path = cgroup.directory() + "/" + setting.file();
      if (TryWriteControl(path, setting.value())) continue;
      if (errno != ENOENT) FailWithErrno("set the limit", path);
      if (setting.if_present()) continue;
      Fail("cannot set the limit " + setting.file() +
           ": the node's cgroup lacks that controller. Under systemd, set Delegate=yes.");
    }
    if (spec.unified_cgroups()) return Open(cgroup.directory(), O_PATH | O_DIRECTORY);
    WriteControl(cgroup.directory() + "/tasks", "0");
  }
  return {};
}

}  // namespace splox::jail

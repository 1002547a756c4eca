#include "jail/setup/cgroups.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "jail/descriptors.h"

namespace splox::jail {

Fd CreateCgroups(const LaunchSpec& spec) {
  for (const CgroupSpec& cgroup : spec.cgroups()) {
    Check(mkdir(cgroup.directory().c_str(), 0755), "create the cgroup", cgroup.directory());
    for (const auto& setting : cgroup.settings()) {
      const std::string path = cgroup.directory() + "/" + setting.file();
      if (TryWriteControl(path, setting.value())) continue;
      if (errno != ENOENT || !setting.if_present()) FailWithErrno("set the limit", path);
    }
    if (spec.unified_cgroups()) return Open(cgroup.directory(), O_PATH | O_DIRECTORY);
    WriteControl(cgroup.directory() + "/tasks", "0");
  }
  return {};
}

}  // namespace splox::jail

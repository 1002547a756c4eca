#include "jail/setup/sys.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "jail/mount_api.h"
#include "jail/setup/targets.h"

namespace splox::jail {
namespace {

constexpr const char* kShownOfSys[] = {"/devices/system/cpu", "/devices/system/node",
                                       "/kernel/mm/transparent_hugepage"};

// A container may hide any part of the host's /sys.
void ShowInSys(int sys, const std::string& source, const std::string& path) {
  if (access(source.c_str(), F_OK) < 0) return;
  const Fd part =
      CloneMount(AT_FDCWD, source, Submounts::kInclude, kNoPrivileges | MOUNT_ATTR_RDONLY);
  Attach(part, MakeDirectoryInRoot(sys, path), "");
}

void ShowHierarchies(int sys, const LaunchSpec& spec) {
  const Fd directory = MakeDirectoryInRoot(sys, "/fs/cgroup");
  for (const CgroupSpec& cgroup : spec.cgroups()) {
    for (const std::string& name : cgroup.shown_as()) {
      const std::string& first = cgroup.shown_as(0);
      if (name == first) {
        ShowInSys(sys, cgroup.directory(), "/fs/cgroup/" + name);
      } else {
        Check(symlinkat(first.c_str(), directory, name.c_str()), "link the cgroup", name);
      }
    }
  }
  // The JVM ignores all limits unless the mount table has a cpuset. The node's cpuset may have the
  // host's other cgroups below it, so an empty directory covers it.
  if (spec.cpuset().empty()) return;
  const Fd cover = CloneMount(MakeDirectoryInRoot(sys, "/fs/cgroup/cpuset"), "", Submounts::kLeave,
                              MOUNT_ATTR_RDONLY);
  ShowInSys(sys, spec.cpuset(), "/fs/cgroup/cpuset");
  AttachInRoot(cover, sys, "/fs/cgroup/cpuset");
}

}  // namespace

Fd MountSys(int root, const LaunchSpec& spec) {
  Fd sys = NewFileSystem("tmpfs", {{"mode", "755"}, {"size", "4k"}, {"nr_inodes", "1024"}},
                         kNoPrivileges | MOUNT_ATTR_NOEXEC);
  AttachInRoot(sys, root, "/sys");
  for (const std::string path : kShownOfSys) ShowInSys(sys, "/sys" + path, path);
  if (!spec.unified_cgroups()) {
    ShowHierarchies(sys, spec);
  } else if (spec.cgroups_size() > 0) {
    ShowInSys(sys, spec.cgroups(0).directory(), "/fs/cgroup");
  }
  return sys;
}

}  // namespace splox::jail

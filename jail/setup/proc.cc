#include "jail/setup/proc.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/descriptors.h"
#include "jail/mount_api.h"

namespace splox::jail {
namespace {

constexpr char kMostNestedUserNamespaces[] = "256";

constexpr const char* kMasked[] = {"acpi",       "asound",      "interrupts",    "kcore",
                                   "keys",       "sched_debug", "latency_stats", "scsi",
                                   "timer_list", "timer_stats"};

constexpr const char* kReadOnlyEntries[] = {"bus", "fs", "irq", "sys", "sysrq-trigger"};

}  // namespace

void SetNamespacedSysctls(const LaunchSpec& spec) {
  WriteControl("/proc/sys/user/max_user_namespaces",
               spec.nested() ? kMostNestedUserNamespaces : "0");
  WriteControl("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
  WriteControl("/proc/sys/net/ipv4/ping_group_range", spec.one_id() ? "1000 1000" : "0 65535");
}

void MaskProc() {
  const Fd proc = Open("/proc", O_PATH | O_DIRECTORY);
  struct stat entry;
  for (const char* name : kMasked) {
    if (fstatat(proc, name, &entry, 0) < 0) continue;
    const Fd empty = S_ISDIR(entry.st_mode)
                         ? NewFileSystem("tmpfs", {{"ro"}, {"size", "4k"}}, MOUNT_ATTR_RDONLY)
                         : CloneMount(AT_FDCWD, "/dev/null", Submounts::kLeave, 0);
    Attach(empty, proc, name);
  }
  for (const char* name : kReadOnlyEntries) {
    if (fstatat(proc, name, &entry, 0) < 0) continue;
    Attach(CloneMount(proc, name, Submounts::kLeave, MOUNT_ATTR_RDONLY), proc, name);
  }
}

}  // namespace splox::jail

#include "jail/setup/privileges.h"

#include <linux/filter.h>
#include <linux/keyctl.h>
#include <linux/seccomp.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "base/errors.h"
#include "jail/protocol/layout.h"

namespace splox::jail {
namespace {

// Never CAP_SETFCAP or CAP_MKNOD: what they write could end up on the host through a mount.
constexpr cap_value_t kKept[] = {
    CAP_CHOWN,  CAP_DAC_OVERRIDE, CAP_FOWNER,           CAP_FSETID,  CAP_KILL,      CAP_SETGID,
    CAP_SETUID, CAP_SETPCAP,      CAP_NET_BIND_SERVICE, CAP_NET_RAW, CAP_SYS_CHROOT};

// Pid 1 and its workers keep this capability, and commands lose it in exec. It allows nothing in a
// user namespace. It keeps commands from tracing or reading pid 1 and the workers, because the
// kernel refuses that if the target has a capability which the tracer lacks.
constexpr cap_value_t kAgainstTracing = CAP_WAKE_ALARM;

struct ResourceLimit {
  __rlimit_resource resource;
  rlim_t soft;
  rlim_t hard;
};

// There is no RLIMIT_AS, which would break Node and the JVM.
constexpr ResourceLimit kLimits[] = {
    {RLIMIT_CORE, 0, 0}, {RLIMIT_NOFILE, 16384, 65536}, {RLIMIT_RTPRIO, 0, 0}, {RLIMIT_NICE, 0, 0}};

// Sets a limit, but never above the node's own hard limit.
void Lower(const ResourceLimit& wanted) {
  rlimit limit;
  Check(getrlimit(wanted.resource, &limit), "read a resource limit");
  limit = {std::min(limit.rlim_max, wanted.soft), std::min(limit.rlim_max, wanted.hard)};
  Check(setrlimit(wanted.resource, &limit), "set a resource limit");
}

using Capabilities = std::unique_ptr<_cap_struct, decltype(&cap_free)>;

}  // namespace

void StartCleanSession(uint32_t pids) {
  Check(setsid(), "start a session");
  if (syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr) < 0 && errno != ENOSYS) {
    FailWithErrno("join a new keyring");
  }
  for (const ResourceLimit& limit : kLimits) Lower(limit);
  if (!LimitProcessesOfUsers(0, pids)) FailWithErrno("limit the processes");
  umask(022);
}

bool LimitProcessesOfUsers(pid_t process, uint32_t pids) {
  rlimit limit;
  if (prlimit(process, RLIMIT_NPROC, nullptr, &limit) < 0) return false;
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, pids + kSpareProcesses);
  return prlimit(process, RLIMIT_NPROC, &limit, nullptr) == 0;
}

void DropCapabilities(const LaunchSpec& spec) {
  const bool has_root = !spec.one_id();
  for (cap_value_t capability = 0; cap_get_bound(capability) >= 0; ++capability) {
    if (has_root && std::ranges::count(kKept, capability) > 0) continue;
    Check(cap_drop_bound(capability), "shrink the capability bounding set");
    if (cap_get_bound(capability) != 0) Fail("a capability stayed in the bounding set");
  }
  const Capabilities wanted(cap_init(), cap_free);
  for (const cap_flag_t set : {CAP_PERMITTED, CAP_EFFECTIVE}) {
    if (!has_root) break;
    Check(cap_set_flag(wanted.get(), set, std::size(kKept), kKept, CAP_SET), "list capabilities");
  }
  Check(cap_set_flag(wanted.get(), CAP_PERMITTED, 1, &kAgainstTracing, CAP_SET),
        "list capabilities");
  // For reading the arguments of a call that pid 1 judges. Commands lose this one in exec too.
  const cap_value_t for_judging = CAP_SYS_PTRACE;
  if (spec.judges_set_id())
    Check(cap_set_flag(wanted.get(), CAP_PERMITTED, 1, &for_judging, CAP_SET), "list capabilities");
  Check(cap_set_proc(wanted.get()), "drop capabilities");
  const Capabilities held(cap_get_proc(), cap_free);
  if (cap_compare(held.get(), wanted.get()) != 0) Fail("capabilities remain after dropping them");
  Check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no_new_privs");
  Check(prctl(PR_SET_DUMPABLE, 0), "become non-dumpable");
}

Fd LoadFilter(const LaunchSpec& spec) {
  const std::string& program = spec.filter();
  const sock_fprog filter{static_cast<unsigned short>(program.size() / sizeof(sock_filter)),
                          reinterpret_cast<sock_filter*>(const_cast<char*>(program.data()))};
  // Once pid 1 has taken a call, no signal has it made a second time.
  constexpr unsigned kListen =
      SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
  const int listener = Check(
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, spec.judges_set_id() ? kListen : 0, &filter),
      "load the seccomp filter");
  return spec.judges_set_id() ? Fd(listener) : Fd();
}

}  // namespace splox::jail

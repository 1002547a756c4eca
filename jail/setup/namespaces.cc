#include "jail/setup/namespaces.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <linux/securebits.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/descriptors.h"
#include "base/exec_prelude.h"
#include "jail/protocol/layout.h"

namespace splox::jail {
namespace {

constexpr char kCreateNamespaces[] =
    "create the namespaces (see the sysctls user.max_*_namespaces)";

Fd MapIds(pid_t pid, uid_t uid, gid_t gid, uint32_t host_id, uint32_t count) {
  const std::string process = "/proc/" + std::to_string(pid);
  const std::string range = " " + std::to_string(host_id) + " " + std::to_string(count);
  WriteControl(process + "/uid_map", std::to_string(uid) + range);
  WriteControl(process + "/gid_map", std::to_string(gid) + range);
  return Open(process + "/ns/user", O_RDONLY);
}

}  // namespace

void AssumeSandboxId(uint32_t first_host_id) {
  Check(prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP), "keep capabilities across setuid");
  if (!BecomeUser(first_host_id)) FailWithErrno("take the host id", std::to_string(first_host_id));
}

pid_t CloneIntoNamespaces(Fd cgroup) {
  clone_args arguments{.flags = CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS |
                                CLONE_NEWCGROUP | CLONE_PARENT};
  if (cgroup.get() >= 0) {
    arguments.flags |= CLONE_INTO_CGROUP;
    arguments.cgroup = cgroup.get();
  }
  return Check(syscall(SYS_clone3, &arguments, sizeof arguments), kCreateNamespaces);
}

Fd MapSandboxIds(pid_t child, uint32_t first_host_id) {
  return MapIds(child, 0, 0, first_host_id, kIdsPerSandbox);
}

Fd MapOnlyUser(pid_t child) { return MapIds(child, kUserId, kUserId, 0, 1); }

Fd MapOwner(uid_t uid, gid_t gid, uint32_t host_id) {
  // Only a process can make a user namespace. This one waits for the pipe to close.
  Pipe hold = MakePipe();
  clone_args arguments{.flags = CLONE_NEWUSER, .exit_signal = SIGCHLD};
  const pid_t pid = Check(syscall(SYS_clone3, &arguments, sizeof arguments), kCreateNamespaces);
  if (pid == 0) {
    hold.write = nullptr;
    ReadAll(hold.read);
    _exit(0);
  }
  Fd user_namespace = MapIds(pid, uid, gid, host_id, 1);
  hold.write = nullptr;
  waitpid(pid, nullptr, 0);
  return user_namespace;
}

}  // namespace splox::jail

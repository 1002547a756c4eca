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

Fd MapIds(pid_t pid, Owner inside, Owner outside, uint32_t count) {
  const std::string process = "/proc/" + std::to_string(pid);
  const auto line = [count](uint32_t from, uint32_t to) {
    return std::to_string(from) + " " + std::to_string(to) + " " + std::to_string(count);
  };
  WriteControl(process + "/uid_map", line(inside.uid, outside.uid));
  WriteControl(process + "/gid_map", line(inside.gid, outside.gid));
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
  return MapIds(child, {0, 0}, {first_host_id, first_host_id}, kIdsPerSandbox);
}

Fd MapOnlyUser(pid_t child) { return MapIds(child, {kUserId, kUserId}, {0, 0}, 1); }

Fd MapOwner(Owner stored, Owner shown) {
  // Only a process can make a user namespace. This one waits for the pipe to close.
  Pipe hold = MakePipe();
  clone_args arguments{.flags = CLONE_NEWUSER, .exit_signal = SIGCHLD};
  const pid_t pid = Check(syscall(SYS_clone3, &arguments, sizeof arguments), kCreateNamespaces);
  if (pid == 0) {
    hold.write = nullptr;
    ReadAll(hold.read);
    _exit(0);
  }
  Fd user_namespace = MapIds(pid, stored, shown, 1);
  hold.write = nullptr;
  waitpid(pid, nullptr, 0);
  return user_namespace;
}

}  // namespace splox::jail

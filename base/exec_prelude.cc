#include "base/exec_prelude.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

namespace splox {

bool ArrangeDescriptors(std::span<int> fds) {
  const int count = static_cast<int>(fds.size());
  for (int& fd : fds) {
    if (fd < count) fd = fcntl(fd, F_DUPFD_CLOEXEC, count);
  }
  for (int target = 0; target < count; ++target) {
    if (dup2(fds[target], target) < 0) return false;
  }
  return close_range(count, ~0U, CLOSE_RANGE_CLOEXEC) == 0;
}

bool BecomeUser(uint32_t id, uint32_t group, std::span<const uint32_t> more_groups) {
  return syscall(SYS_setgroups, more_groups.size(), more_groups.data()) == 0 &&
         syscall(SYS_setresgid, group, group, group) == 0 &&
         syscall(SYS_setresuid, id, id, id) == 0;
}

void ResetSignalHandlers() {
  // Zeros mean SIG_DFL. The raw call also reaches the two signals that libc keeps for itself.
  const unsigned long default_action[4] = {};
  for (int number = 1; number < NSIG; ++number) {
    syscall(SYS_rt_sigaction, number, default_action, nullptr, NSIG / 8);
  }
}

void UnblockSignals() {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace splox

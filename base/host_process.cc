#include "base/host_process.h"

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace splox {

HostProcess::HostProcess(EventLoop& loop, pid_t pid)
    : loop_(loop), pid_(pid), pidfd_(TryOpenProcess(pid)) {
  Check(pidfd_.get(), "watch a process");
}

void HostProcess::Kill() { syscall(SYS_pidfd_send_signal, pidfd_.get(), SIGKILL, nullptr, 0); }

Task<void> HostProcess::WhenEnded() {
  using Observer = kj::UnixEventPort::FdObserver;
  Observer ended(loop_.port(), pidfd_, Observer::OBSERVE_READ);
  co_await ended.whenBecomesReadable();
  siginfo_t info;
  waitid(P_PIDFD, pidfd_.get(), &info, WEXITED | WNOHANG);
}

}  // namespace splox

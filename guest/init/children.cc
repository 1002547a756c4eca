#include "guest/init/children.h"

#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <ctime>

#include "base/descriptors.h"
#include "jail/process_table.h"

namespace splox::jail {

Fd WatchChildren() {
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_SETMASK, &signals, nullptr);
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  return CheckFd(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "watch for children");
}

Reaped ReapChildren(int watch, pid_t wanted) {
  signalfd_siginfo pending;
  std::ignore = read(watch, &pending, sizeof pending);
  Reaped reaped{};
  int status;
  pid_t pid;
  while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
    if (pid == wanted) reaped.status = status;
    reaped.any_killed |= WIFSIGNALED(status);
  }
  reaped.none_left = pid < 0;
  return reaped;
}

void KillDescendants() {
  const pid_t own_group = getpgrp();
  do {
    auto processes = ProcessesByParent();
    for (const Process& process : TakeDescendants(processes, getpid())) {
      // A process group cannot span commands, since each command has its own session. Killing the
      // whole group also catches processes that were forked since the scan.
      if (process.group > 1 && process.group != own_group) kill(-process.group, SIGKILL);
      kill(process.pid, SIGKILL);
    }
    usleep(500);
  } while (!ReapChildren(-1).none_left);
}

Moment Moment::Now() {
  timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  const uint64_t per_second = sysconf(_SC_CLK_TCK);
  const std::string load = ReadFile("/proc/loadavg");
  return {now.tv_sec * per_second + now.tv_nsec * per_second / 1'000'000'000,
          atoi(load.c_str() + load.rfind(' '))};
}

bool KillStartedSince(const Moment& moment, pid_t spared) {
  auto processes = ProcessesByParent();
  bool any = false;
  for (const pid_t parent : {getpid(), spared}) {
    if (parent == 0) continue;
    while (const auto child = processes.extract(parent)) {
      const pid_t pid = child.mapped().pid;
      const std::pair started(child.mapped().start_tick, pid);
      if (pid == spared || started <= std::pair(moment.tick, moment.last_pid)) continue;
      kill(pid, SIGKILL);
      for (const Process& descendant : TakeDescendants(processes, pid))
        kill(descendant.pid, SIGKILL);
      any = true;
    }
  }
  return any;
}

}  // namespace splox::jail

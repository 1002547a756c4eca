#include "jail/init/children.h"

#include <dirent.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <vector>

#include "jail/descriptors.h"

namespace splox::jail {
namespace {

struct Process {
  pid_t pid;
  pid_t group;
  uint64_t start_tick;
};

std::multimap<pid_t, Process> ProcessesByParent() {
  std::multimap<pid_t, Process> processes;
  const std::unique_ptr<DIR, int (*)(DIR*)> proc(opendir("/proc"), closedir);
  while (const dirent* entry = proc ? readdir(proc.get()) : nullptr) {
    Process process{.pid = atoi(entry->d_name)};
    if (process.pid == 0) continue;
    const auto stat = TryReadFile("/proc/" + std::to_string(process.pid) + "/stat");
    // The name before these fields may hold any character.
    const size_t name_end = stat ? stat->rfind(')') : std::string::npos;
    pid_t parent;
    if (name_end != std::string::npos &&
        sscanf(
            stat->c_str() + name_end,
            ") %*c %d %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64,
            &parent, &process.group, &process.start_tick) == 3) {
      processes.emplace(parent, process);
    }
  }
  return processes;
}

// Takes the descendants of `root` out of `processes`.
std::vector<Process> TakeDescendants(std::multimap<pid_t, Process>& processes, pid_t root) {
  std::vector<Process> found;
  for (size_t next = 0;; root = found[next++].pid) {
    while (const auto child = processes.extract(root)) found.push_back(child.mapped());
    if (next == found.size()) return found;
  }
}

}  // namespace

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
  }
  reaped.none_left = pid < 0;
  return reaped;
}

void KillDescendants() {
  const pid_t own_group = getpgrp();
  do {
    auto processes = ProcessesByParent();
    for (const auto& [pid, group, start_tick] : TakeDescendants(processes, getpid())) {
      // A group cannot span commands, which each have a session. Killing it whole also catches what
      // was forked since the scan.
      if (group > 1 && group != own_group) kill(-group, SIGKILL);
      kill(pid, SIGKILL);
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
      const auto [pid, group, start_tick] = child.mapped();
      if (pid == spared || std::pair(start_tick, pid) <= std::pair(moment.tick, moment.last_pid))
        continue;
      kill(pid, SIGKILL);
      for (const Process& descendant : TakeDescendants(processes, pid))
        kill(descendant.pid, SIGKILL);
      any = true;
    }
  }
  return any;
}

}  // namespace splox::jail

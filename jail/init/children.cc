#include "jail/init/children.h"

#include <dirent.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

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
        sscanf(stat->c_str() + name_end, ") %*c %d %d", &parent, &process.group) == 2) {
      processes.emplace(parent, process);
    }
  }
  return processes;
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
    for (std::vector<pid_t> parents{getpid()}; !parents.empty();) {
      const pid_t parent = parents.back();
      parents.pop_back();
      while (const auto child = processes.extract(parent)) {
        const auto [pid, group] = child.mapped();
        // A group cannot span commands, which each have a session. Killing it whole also catches
        // what was forked since the scan.
        if (group > 1 && group != own_group) kill(-group, SIGKILL);
        kill(pid, SIGKILL);
        parents.push_back(pid);
      }
    }
    usleep(500);
  } while (!ReapChildren(-1).none_left);
}

}  // namespace splox::jail

#include "jail/host/scope.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "base/errors.h"
#include "base/host_root.h"
#include "jail/host/cgroups.h"

namespace splox::jail {
namespace {

std::vector<const char*> InScope(const char* program) {
  return {"systemd-run",
          IsHostRoot() ? "--system" : "--user",
          "--scope",
          "--quiet",
          "--collect",
          "--property=Delegate=yes",
          "--property=TasksMax=infinity",  // Each sandbox has its own limit.
          "--description=splox-node",
          "--",
          program};
}

// A user has a service manager only in some sessions.
bool CanGetScope() {
  std::vector<const char*> trial = InScope("true");
  trial.push_back(nullptr);
  posix_spawn_file_actions_t quietly;
  posix_spawn_file_actions_init(&quietly);
  KJ_DEFER(posix_spawn_file_actions_destroy(&quietly));
  posix_spawn_file_actions_addopen(&quietly, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  signal(SIGCHLD, SIG_DFL);
  pid_t pid;
  int status;
  char** const argv = const_cast<char**>(trial.data());
  return posix_spawnp(&pid, argv[0], &quietly, nullptr, argv, environ) == 0 &&
         waitpid(pid, &status, 0) == pid && status == 0;
}

}  // namespace

void EnsureOwnCgroup(char** argv) {
  if (!NeedsOwnUnifiedCgroup()) return;
  constexpr char kTried[] = "SPLOX_IN_SCOPE";
  if (getenv(kTried) == nullptr && std::filesystem::exists("/run/systemd/system") &&
      (IsHostRoot() || CanGetScope())) {
    setenv(kTried, "1", 1);
    const std::string self = std::filesystem::read_symlink("/proc/self/exe");
    std::vector<const char*> command = InScope(self.c_str());
    while (*argv != nullptr) command.push_back(*++argv);
    execvp(command[0], const_cast<char**>(command.data()));
  }
  if (!IsHostRoot()) return;
  Fail(
      "on cgroup v2 the node needs a cgroup to itself, but shares one with other processes, and "
      "systemd did not give it a scope. Start it in an empty cgroup that has the memory and pids "
      "controllers.");
}

}  // namespace splox::jail

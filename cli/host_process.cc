#include "cli/host_process.h"

#include <fcntl.h>
#include <kj/debug.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "cli/failure.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

std::vector<char*> Pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

}  // namespace

Program::Program(std::vector<std::string> argv, std::optional<std::vector<std::string>> env)
    : argv_(std::move(argv)), env_(std::move(env)), argv_pointers_(Pointers(argv_)) {
  if (env_) env_pointers_ = Pointers(*env_);
}

char* const* Program::envp() const { return env_ ? env_pointers_.data() : environ; }

pid_t Program::Spawn(Own own, std::initializer_list<int> fds) const {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  KJ_DEFER(posix_spawn_file_actions_destroy(&actions));
  int target = 0;
  for (const int fd : fds) {
    if (fd < 0) {
      posix_spawn_file_actions_addopen(&actions, target++, "/dev/null", O_RDWR, 0);
    } else {
      posix_spawn_file_actions_adddup2(&actions, fd, target++);
    }
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, target);
  posix_spawn_file_actions_addchdir_np(&actions, "/");

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  const short apart = own == Own::kSession ? POSIX_SPAWN_SETSID : POSIX_SPAWN_SETPGROUP;
  posix_spawnattr_setflags(&attributes, apart | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  errno = posix_spawn(&pid, argv_[0].c_str(), &actions, &attributes, argv_pointers_.data(), envp());
  if (errno != 0) throw SystemError("cannot run " + argv_[0]);
  return pid;
}

std::string Program::Run(int timeout_ms, int64_t* peak_bytes) const {
  Pipe out, err;
  const pid_t child = Spawn(Own::kProcessGroup, {-1, out.writer, err.writer});
  out.writer = nullptr;
  err.writer = nullptr;
  pollfd open[] = {{out.reader, POLLIN}, {err.reader, POLLIN}};
  std::string texts[2];
  int ready = 1;
  while (ready > 0 && (open[0].fd >= 0 || open[1].fd >= 0)) {
    KJ_SYSCALL(ready = poll(open, std::size(open), timeout_ms));
    for (size_t i = 0; i < std::size(open); ++i) {
      if (open[i].revents == 0) continue;
      char buffer[4096];
      const ssize_t count = ReadSome(open[i].fd, buffer);
      if (count > 0) {
        texts[i].append(buffer, count);
      } else {
        open[i].fd = -1;
      }
    }
  }
  if (ready == 0) kill(-child, SIGKILL);
  const int status = Reap(child, peak_bytes);
  if (ready > 0 && status == 0) return texts[0];
  const std::string how = ready == 0 ? " hung" : " exited with status " + std::to_string(status);
  throw std::runtime_error(argv_[0] + how + (texts[1].empty() ? "" : ": " + texts[1]));
}

void Program::Exec() const {
  execve(argv_[0].c_str(), argv_pointers_.data(), envp());
  throw SystemError("cannot run " + argv_[0]);
}

Pipe::Pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw SystemError("cannot make a pipe");
  reader = kj::AutoCloseFd(ends[0]);
  writer = kj::AutoCloseFd(ends[1]);
}

int Reap(pid_t child, int64_t* peak_bytes) {
  int status = 0;
  rusage usage{};
  KJ_SYSCALL(wait4(child, &status, 0, &usage));
  if (peak_bytes != nullptr) *peak_bytes = usage.ru_maxrss << 10;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

ProcessWatch::ProcessWatch(pid_t pid) : fd_(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))) {
  if (fd_.get() < 0 && errno != ESRCH) {
    throw SystemError("cannot watch process " + std::to_string(pid));
  }
}

bool ProcessWatch::AwaitEnd(int timeout_ms) const {
  if (fd_.get() < 0) return true;
  pollfd ended{fd_.get(), POLLIN};
  int ready = 0;
  KJ_SYSCALL(ready = poll(&ended, 1, timeout_ms));
  return ready == 1;
}

}  // namespace splox::cli

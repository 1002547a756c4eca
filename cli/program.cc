#include "cli/program.h"

#include <fcntl.h>
#include <kj/debug.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <stdexcept>

#include "base/descriptors.h"
#include "base/errors.h"
#include "base/exec_prelude.h"
#include "cli/standard_streams.h"

namespace splox::cli {

Program::Program(std::vector<std::string> argv, std::optional<std::vector<std::string>> env)
    : argv_(std::move(argv)) {
  if (env) {
    env_ = std::move(*env);
  } else {
    for (char** variable = environ; *variable != nullptr; ++variable) env_.emplace_back(*variable);
  }
}

pid_t Program::Spawn(Own own, std::vector<int> fds) const {
  const Fd null = Open("/dev/null", O_RDWR);
  std::ranges::replace(fds, -1, null.get());
  return StartHostProgram({.executable = HostProgram::kByPath,
                           .argv = argv_,
                           .env = env_,
                           .fds = std::move(fds),
                           .own = own,
                           .directory = "/"});
}

std::string Program::Run(int timeout_ms, int64_t* peak_bytes) const {
  Pipe out = MakePipe(), err = MakePipe();
  const pid_t child = Spawn(Own::kProcessGroup, {-1, out.write, err.write});
  out.write = nullptr;
  err.write = nullptr;
  pollfd open[] = {{out.read, POLLIN}, {err.read, POLLIN}};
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
  execve(argv_[0].c_str(), ExecArray(argv_).data(), ExecArray(env_).data());
  FailWithErrno("run", argv_[0]);
}

int Reap(pid_t child, int64_t* peak_bytes) {
  int status = 0;
  rusage usage{};
  KJ_SYSCALL(wait4(child, &status, 0, &usage));
  if (peak_bytes != nullptr) *peak_bytes = usage.ru_maxrss << 10;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

ProcessWatch::ProcessWatch(pid_t pid) : fd_(TryOpenProcess(pid)) {
  if (fd_.get() < 0 && errno != ESRCH) {
    FailWithErrno("watch process", std::to_string(pid));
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

// Processes on the host: launchers, pid 1s, the loop, mkfs.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/check.h"
#include "base/event_loop.h"

namespace splox {

struct HostProgram {
  int executable;  // Run by descriptor, so `user` needs no access to its path.
  std::vector<std::string> argv;
  std::vector<std::string> env;   // All of it.
  std::vector<int> fds;           // fds[n] becomes its descriptor n; it gets no others.
  std::optional<uint32_t> user;   // Only root can choose; for others it stays their own.
  std::optional<uint32_t> group;  // If it is not the user's number.
};

// Fails with the advice to install `package`.
Fd FindSystemProgram(const std::string& name, const char* package);

// Starts it in a session of its own, with default signal handling.
pid_t StartHostProgram(HostProgram program);

// These run a program to its end, and fail with its output if it does. They block.
std::string RunHostProgram(int executable, const std::vector<std::string>& argv,
                           std::vector<int> more_fds = {});
void RunSystemProgram(const std::vector<std::string>& argv, const char* package,
                      std::vector<int> more_fds = {});

// Its directories may be of any depth and mode. It follows no link and crosses no mount. Blocks.
void RemoveUntrustedTree(const std::string& path);

// Names one process for good, whatever becomes of its pid.
class HostProcess {
 public:
  HostProcess(EventLoop& loop, pid_t pid);

  pid_t pid() const { return pid_; }
  void Kill();

  // Also collects it, if it is our child. Call it once.
  Task<void> WhenEnded();

 private:
  EventLoop& loop_;
  pid_t pid_;
  Fd pidfd_;
};

}  // namespace splox

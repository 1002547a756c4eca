// A process on the host, such as a launcher or a sandbox's pid 1, that the event loop watches.
#pragma once

#include <sys/types.h>

#include "base/errors.h"
#include "base/event_loop.h"
#include "base/host_program.h"

namespace splox {

// Holds a pidfd, so it refers to the same process even if the pid is reused.
class HostProcess {
 public:
  HostProcess(EventLoop& loop, pid_t pid);

  pid_t pid() const { return pid_; }
  void Kill();

  // Waits for the process to end, and reaps it if it is our child. Call it only once.
  Task<void> WhenEnded();

 private:
  EventLoop& loop_;
  pid_t pid_;
  Fd pidfd_;
};

}  // namespace splox

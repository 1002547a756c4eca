// A process on the host, such as a launcher or a sandbox's pid 1, that the event loop watches.
#pragma once

#include <sys/types.h>

#include "base/check.h"
#include "base/event_loop.h"
#include "base/host_program.h"

namespace splox {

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

// The children of pid 1 or of a worker.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

#include "base/check.h"

namespace splox::jail {

// Readable when a child has ended. Signals that would end the caller stay blocked from here on.
Fd WatchChildren();

struct Reaped {
  std::optional<int> status;  // That of the child asked about, if it was among them.
  bool none_left;
  bool any_killed;  // By a signal.
};

// Collects every child that has ended.
Reaped ReapChildren(int watch, pid_t wanted = 0);

// Kills and collects all descendants. The caller is a subreaper, so none escapes by being orphaned.
void KillDescendants();

// Tells the processes that exist from those started later.
struct Moment {
  static Moment Now();

  uint64_t tick;   // As /proc counts start times, which is too coarse by itself.
  pid_t last_pid;  // Which wraps around, but not within a tick.
};

// Kills the children of the caller and of `spared` that started after `moment`, with all their
// descendants. Returns whether there were any.
bool KillStartedSince(const Moment& moment, pid_t spared);

}  // namespace splox::jail

// Watches, reaps and kills the children of pid 1 or of a worker.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

#include "base/errors.h"

namespace splox::jail {

// Returns a descriptor that is readable when a child has ended. Signals that would end the caller
// stay blocked from here on.
Fd WatchChildren();

struct Reaped {
  std::optional<int> status;  // The wait status of the child `wanted`, if it was reaped.
  bool none_left;
  bool any_killed;  // Whether a signal ended any of them.
};

// Collects every child that has ended.
Reaped ReapChildren(int watch, pid_t wanted = 0);

// Kills and collects all descendants. The caller is a subreaper, so none escapes by being orphaned.
void KillDescendants();

// A point in time that separates the processes that exist from those that start later.
struct Moment {
  static Moment Now();

  uint64_t tick;   // In the unit of /proc's start times, which is too coarse by itself.
  pid_t last_pid;  // Breaks ties. Pids wrap around, but not within one tick.
};

// Kills the children of the caller and of `spared` that started after `moment`, with all their
// descendants. Returns whether there were any.
bool KillStartedSince(const Moment& moment, pid_t spared);

}  // namespace splox::jail

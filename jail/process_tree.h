// Measures, stops and continues a process and its descendants, for a sandbox that lacks the cgroups
// to do that.
#pragma once

#include <sys/types.h>

#include <cstdint>

namespace splox::jail {

struct Usage {
  uint64_t memory_bytes;
  uint64_t cpu_microseconds;
  uint32_t processes;
};

// A page that several of the processes share is counted once for each.
Usage MeasureProcessTree(pid_t root);

// Returns whether all the processes have stopped; call it until they have. Each gets SIGSTOP only
// after its parent has stopped, so that no shell sees one of its jobs being suspended.
bool StopProcessTree(pid_t root);

// Continues children before their parents. It leaves the descendants alone unless `root` is
// stopped.
void ContinueProcessTree(pid_t root);

}  // namespace splox::jail

// The processes that /proc shows.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace splox::jail {

struct Process {
  pid_t pid;
  char state;
  pid_t parent;
  pid_t group;
  uint64_t cpu_ticks;  // Includes the children that it has reaped.
  uint32_t threads;
  uint64_t start_tick;
  uint64_t resident_pages;
};

using ProcessTable = std::multimap<pid_t, Process>;

std::optional<Process> ReadProcess(pid_t pid);
ProcessTable ProcessesByParent();

// Takes the descendants of `root` out of `processes`. Each comes after its parent.
std::vector<Process> TakeDescendants(ProcessTable& processes, pid_t root);

}  // namespace splox::jail

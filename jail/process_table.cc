#include "jail/process_table.h"

#include <dirent.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "base/descriptors.h"

namespace splox::jail {

std::optional<Process> ReadProcess(pid_t pid) {
  const auto stat = TryReadFile("/proc/" + std::to_string(pid) + "/stat");
  // The name before these fields may hold any character.
  const size_t name_end = stat ? stat->rfind(')') : std::string::npos;
  if (name_end == std::string::npos) return std::nullopt;
  Process process{.pid = pid};
  uint64_t ticks[4];
  const int fields =
      sscanf(stat->c_str() + name_end,
             ") %c %d %d %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64 " %" SCNu64 " %" SCNu64
             " %" SCNu64 " %*s %*s %u %*s %" SCNu64 " %*s %" SCNu64,
             &process.state, &process.parent, &process.group, &ticks[0], &ticks[1], &ticks[2],
             &ticks[3], &process.threads, &process.start_tick, &process.resident_pages);
  if (fields != 10) return std::nullopt;
  process.cpu_ticks = ticks[0] + ticks[1] + ticks[2] + ticks[3];
  return process;
}

ProcessTable ProcessesByParent() {
  ProcessTable processes;
  const std::unique_ptr<DIR, int (*)(DIR*)> proc(opendir("/proc"), closedir);
  while (const dirent* entry = proc ? readdir(proc.get()) : nullptr) {
    const pid_t pid = atoi(entry->d_name);
    if (pid == 0) continue;
    if (const auto process = ReadProcess(pid)) processes.emplace(process->parent, *process);
  }
  return processes;
}

std::vector<Process> TakeDescendants(ProcessTable& processes, pid_t root) {
  std::vector<Process> found;
  for (size_t next = 0;; root = found[next++].pid) {
    while (const auto child = processes.extract(root)) found.push_back(child.mapped());
    if (next == found.size()) return found;
  }
}

}  // namespace splox::jail

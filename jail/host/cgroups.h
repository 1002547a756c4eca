// The node's cgroups, on v1 and v2.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/errors.h"
#include "jail/process_tree.h"

namespace splox::jail {

class LaunchSpec;

struct Limits {
  bool operator==(const Limits&) const = default;

  uint64_t memory_bytes = 0;
  double cpus = 0;  // Zero: no limit.
  uint32_t pids = 0;
};

// The most space that an ephemeral sandbox's files may take. They count as memory, and killing a
// process does not free them, so if they took all of it the kernel would kill pid 1.
inline uint64_t MostScratchBytes(const Limits& limits) {
  return limits.memory_bytes / 4 * 3 >> 20 << 20;
}

// One cgroup, which on v1 is a directory in each hierarchy. Without root it may lack any
// controller, or all.
class Cgroup {
 public:
  // The cgroup that a process is in.
  static Cgroup Of(pid_t pid);

  Cgroup Child(const std::string& name) const;

  // The same cgroup without the freezer. On v1 the freezer is one more hierarchy to join, which an
  // ephemeral sandbox does not need.
  Cgroup WithoutFreezer() const;

  // Keeps only the directories whose parent is a cgroup called `name`. The others belong to someone
  // else.
  Cgroup Below(const std::string& name) const;

  bool Has(const std::string& controller) const { return directories_.contains(controller); }
  bool unified() const { return unified_; }
  std::set<std::string> Directories() const;

  // Adds this cgroup and its limits to `spec`, for a launcher to create.
  void Describe(const Limits& limits, LaunchSpec& spec) const;

  // Gives a cgroup in use other limits. It refuses a memory limit that its processes would pass,
  // and blocks while the kernel frees the rest.
  void ChangeLimits(const Limits& from, const Limits& to) const;

  // Processes stop a moment after Freeze. IsFreezing is true as soon as Freeze is called, and
  // IsFrozen once all processes have stopped.
  void Freeze() const;
  void Thaw() const;
  bool IsFreezing() const;
  bool IsFrozen() const;

  // The file that Thaw writes to, and the value that it writes.
  std::pair<std::string, std::string> HowToThaw() const;

  std::vector<pid_t> Processes() const;
  void LimitProcesses(uint32_t count) const;

  // Each figure is zero without its controller. OomKills and RefusedForks are read before every
  // command, so their files stay open. Call those two only from the event loop.
  uint64_t OomKills() const;
  uint64_t RefusedForks() const;
  uint64_t Throttlings() const;
  uint64_t UnwrittenBytes() const;  // Dirty and writeback bytes of files.

  // On v1: the memory limit, if the kernel's own objects take over a quarter of it. Otherwise zero.
  uint64_t LimitIfKernelTakesMuch() const;

  // On v1: drops all caches if the kernel's objects take over half of the limit. It may take long.
  void DropCachesIfKernelTakesMost() const;
  Usage ReadUsage() const;

 private:
  friend Cgroup CreateNodeCgroup(const std::string& name);

  // On v2, forgets the controllers that are not listed in `file` of the cgroup's directory.
  void KeepListed(const char* file);
  std::string FreezerFile(const char* v1, const char* v2) const;
  uint64_t ReadNumber(const char* controller, const char* file, const std::string& key = "") const;
  uint64_t ReadCounter(std::shared_ptr<const Fd>& kept, const char* controller, const char* file,
                       std::string_view key) const;

  bool unified_ = false;
  std::map<std::string, std::string> directories_;  // By controller.
  mutable std::shared_ptr<const Fd> oom_kills_, refused_forks_;
};

// On v2, a cgroup that holds processes cannot limit its children. So the node needs a writable
// cgroup with no other process in it. Returns true if it lacks one, as it does when started from a
// shell.
bool NeedsOwnUnifiedCgroup();

// Creates the parent of the sandboxes' cgroups below the caller's own cgroup. On v2 the caller
// moves into a leaf of the new one. With root, the result has the memory and pids controllers.
// Without root, it has whichever are delegated.
Cgroup CreateNodeCgroup(const std::string& name);

// On v2, if no sandboxes remain, moves the caller back to the cgroup that it started in, and turns
// off the controllers. If they stayed on, the next supervisor could not start in that cgroup.
void LeaveNodeCgroup(const Cgroup& node);

// Removes empty cgroups, waiting a moment for processes that are exiting. Blocks.
void RemoveCgroups(const std::set<std::string>& directories);

}  // namespace splox::jail

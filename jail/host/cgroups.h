// The node's cgroups, on v1 and v2.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/check.h"
#include "jail/process_tree.h"

namespace splox::jail {

class LaunchSpec;

struct Limits {
  uint64_t memory_bytes = 0;
  double cpus = 0;  // Zero: no limit.
  uint32_t pids = 0;
};

// Of an ephemeral sandbox's files, which are memory that no kill frees: with all of it taken, the
// kernel would end pid 1.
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

  // On v1 the freezer is one more hierarchy to join, which an ephemeral sandbox is spared.
  Cgroup WithoutFreezer() const;

  // The part of it that is directly below a cgroup called `name`, and so not someone else's.
  Cgroup Below(const std::string& name) const;

  bool Has(const std::string& controller) const { return directories_.contains(controller); }
  bool unified() const { return unified_; }
  std::set<std::string> Directories() const;

  // Tells a launcher to create it.
  void Describe(const Limits& limits, LaunchSpec& spec) const;

  // Processes stop a moment after Freeze. IsFreezing is true from then on, and IsFrozen once all
  // have stopped.
  void Freeze() const;
  void Thaw() const;
  bool IsFreezing() const;
  bool IsFrozen() const;

  // The file that Thaw writes to, and what.
  std::pair<std::string, std::string> HowToThaw() const;

  std::vector<pid_t> Processes() const;
  void LimitProcesses(uint32_t count) const;

  // Each figure is zero without its controller. The first two are read before every command, so
  // their files stay open. Only the event loop may ask for those.
  uint64_t OomKills() const;
  uint64_t RefusedForks() const;
  uint64_t Throttlings() const;
  uint64_t UnwrittenBytes() const;  // Of files, on their way to a disk.
  Usage ReadUsage() const;

 private:
  friend Cgroup CreateNodeCgroup(const std::string& name);

  // On v2, forgets the controllers that this file of its directory does not list.
  void KeepListed(const char* file);
  std::string FreezerFile(const char* v1, const char* v2) const;
  uint64_t ReadNumber(const char* controller, const char* file, const std::string& key = "") const;
  uint64_t ReadCounter(std::shared_ptr<const Fd>& kept, const char* controller, const char* file,
                       std::string_view key) const;

  bool unified_ = false;
  std::map<std::string, std::string> directories_;  // By controller.
  mutable std::shared_ptr<const Fd> oom_kills_, refused_forks_;
};

// On v2, a cgroup that holds processes cannot limit its children. So the node needs its own to
// itself, and writable, which one started from a shell does not have.
bool NeedsOwnUnifiedCgroup();

// Creates the parent of the sandboxes' cgroups below the caller's own. On v2 the caller moves into
// a leaf of it. For root it has the memory and pids controllers; for others, what is delegated.
Cgroup CreateNodeCgroup(const std::string& name);

// On v2, unless sandboxes remain, moves the caller back and turns off the controllers, which would
// keep the next supervisor out of the cgroup that this one was started in.
void LeaveNodeCgroup(const Cgroup& node);

// Removes empty cgroups, waiting a moment for processes that are exiting. Blocks.
void RemoveCgroups(const std::set<std::string>& directories);

}  // namespace splox::jail

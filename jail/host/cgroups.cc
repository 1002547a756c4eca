#include "jail/host/cgroups.h"

#include <fcntl.h>
#include <mntent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <iterator>
#include <memory>
#include <sstream>

#include "base/descriptors.h"
#include "base/host_root.h"
#include "jail/protocol/launch.pb.h"

namespace splox::jail {
namespace {

constexpr const char* kControllers[] = {"memory", "pids", "cpu", "cpuacct", "freezer"};
constexpr char kUnified[] = "";
constexpr char kCpuset[] = "cpuset";  // Sandboxes stay in the node's own.
constexpr const char* kSwitchedControllers[] = {"memory", "pids",
                                                "cpu"};  // v2 always has the others.
constexpr int kCpuPeriodMicroseconds = 100'000;
constexpr char kSupervisorWeight[] = "1000";  // A sandbox has 100.

// Where each v1 controller is mounted, and v2 under kUnified.
std::map<std::string, std::string> FindHierarchies() {
  std::map<std::string, std::string> mounts;
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent("/proc/self/mounts", "re"),
                                                    endmntent);
  if (!table) FailWithErrno("read /proc/self/mounts");
  while (const mntent* entry = getmntent(table.get())) {
    if (strcmp(entry->mnt_type, "cgroup2") == 0) mounts.emplace(kUnified, entry->mnt_dir);
    if (strcmp(entry->mnt_type, "cgroup") != 0) continue;
    if (hasmntopt(entry, kCpuset)) mounts.emplace(kCpuset, entry->mnt_dir);
    for (const char* controller : kControllers) {
      if (hasmntopt(entry, controller)) mounts.emplace(controller, entry->mnt_dir);
    }
  }
  return mounts;
}

// The lines of /proc/PID/cgroup read "4:cpu,cpuacct:/path", and "0::/path" for v2.
std::map<std::string, std::string> ReadMemberships(pid_t pid) {
  std::map<std::string, std::string> paths;
  std::istringstream lines(TryReadFile("/proc/" + std::to_string(pid) + "/cgroup").value_or(""));
  for (std::string id, controllers, path;
       getline(lines, id, ':') && getline(lines, controllers, ':') && getline(lines, path);) {
    if (path == "/") path.clear();
    std::istringstream names(controllers + ",");
    for (std::string name; getline(names, name, ',');) paths[name] = path;
  }
  return paths;
}

void MakeCgroup(const std::string& directory) {
  if (mkdir(directory.c_str(), 0755) < 0 && errno != EEXIST) {
    Fail("cannot create the cgroup " + directory + ": " + strerror(errno) +
         ". The node needs a writable cgroup file system; in a container, give it one.");
  }
}

void EnableControllers(const std::string& directory) {
  for (const std::string name : kSwitchedControllers) {
    TryWriteControl(directory + "/cgroup.subtree_control", "+" + name);
  }
}

void RequireControllers(const Cgroup& cgroup) {
  if (cgroup.Has("memory") && cgroup.Has("pids")) return;
  const std::string name = cgroup.Has("memory") ? "pids" : "memory";
  const bool is_mounted = cgroup.unified() && !cgroup.Directories().empty();
  Fail("the node's cgroup lacks the " + name + " controller. " +
       (is_mounted ? "Under systemd, set Delegate=yes" : "Mount it under /sys/fs/cgroup") +
       ", and see that the kernel's command line has no cgroup_disable=" + name + ".");
}

uint64_t NumberAfter(std::string_view key, const char* text) {
  const size_t at = std::string_view(text).find(key);
  return at == std::string::npos ? 0 : strtoull(text + at + key.size(), nullptr, 10);
}

// Only the machine's root cgroup may both hold processes and limit its children.
bool IsMachineRoot(const std::string& directory) {
  return !TryReadFile(directory + "/cgroup.type");
}

// Empty unless cpuset has a v1 hierarchy.
std::string FindOwnCpuset() {
  const auto mounts = FindHierarchies();
  return mounts.contains(kCpuset) ? mounts.at(kCpuset) + ReadMemberships(getpid())[kCpuset] : "";
}

}  // namespace

Cgroup Cgroup::Of(pid_t pid) {
  static const auto mounts = FindHierarchies();
  auto paths = ReadMemberships(pid);
  Cgroup cgroup;
  cgroup.unified_ = !mounts.contains("memory") && !mounts.contains("pids");
  for (const char* controller : kControllers) {
    const auto mount = mounts.find(cgroup.unified_ ? kUnified : controller);
    if (mount == mounts.end()) continue;
    cgroup.directories_[controller] = mount->second + paths[mount->first];
  }
  cgroup.KeepListed("cgroup.controllers");
  return cgroup;
}

void Cgroup::KeepListed(const char* file) {
  if (!unified_ || directories_.empty()) return;
  std::istringstream words(TryReadFile(directories_.begin()->second + "/" + file).value_or(""));
  const std::set<std::string> listed{std::istream_iterator<std::string>(words), {}};
  for (const char* name : kSwitchedControllers) {
    if (!listed.contains(name)) directories_.erase(name);
  }
}

Cgroup Cgroup::Below(const std::string& name) const {
  Cgroup part = *this;
  std::erase_if(part.directories_, [&name](const auto& entry) {
    return std::filesystem::path(entry.second).parent_path().filename() != name;
  });
  return part;
}

Cgroup Cgroup::Child(const std::string& name) const {
  Cgroup child;
  child.unified_ = unified_;
  child.directories_ = directories_;
  for (auto& [controller, directory] : child.directories_) directory.append("/").append(name);
  return child;
}

Cgroup Cgroup::WithoutFreezer() const {
  Cgroup others = *this;
  if (!unified_) others.directories_.erase("freezer");
  return others;
}

std::set<std::string> Cgroup::Directories() const {
  std::set<std::string> distinct;
  for (const auto& [controller, directory] : directories_) distinct.insert(directory);
  return distinct;
}

void Cgroup::Describe(const Limits& limits, LaunchSpec& spec) const {
  const std::string memory = std::to_string(limits.memory_bytes);
  const std::string quota = std::to_string(std::lround(limits.cpus * kCpuPeriodMicroseconds));
  const std::string period = std::to_string(kCpuPeriodMicroseconds);
  const bool v1 = !unified_, v2 = unified_, cpu = limits.cpus > 0;
  const struct {
    bool applies;
    const char* controller;
    const char* file;
    std::string value;
    bool if_present;
  } settings[] = {
      {v1, "memory", "memory.limit_in_bytes", memory},
      {v1, "memory", "memory.memsw.limit_in_bytes", memory, true},
      {v2, "memory", "memory.max", memory},
      {v2, "memory", "memory.swap.max", "0", true},
      {true, "pids", "pids.max", std::to_string(limits.pids)},
      {v1 && cpu, "cpu", "cpu.cfs_quota_us", quota},
      {v2 && cpu, "cpu", "cpu.max", quota + " " + period},
  };
  if (cpu && !Has("cpu")) Fail("cannot limit the CPU: the node's cgroup lacks that controller");
  static const std::string cpuset = FindOwnCpuset();
  spec.set_cpuset(cpuset);
  spec.set_unified_cgroups(unified_);
  for (const std::string& directory : Directories()) {
    CgroupSpec& cgroup = *spec.add_cgroups();
    cgroup.set_directory(directory);
    for (const auto& [controller, own] : directories_) {
      if (own == directory && controller != "freezer") cgroup.add_shown_as(controller);
    }
    for (const auto& [applies, controller, file, value, if_present] : settings) {
      if (!applies || !Has(controller) || directories_.at(controller) != directory) continue;
      auto& setting = *cgroup.add_settings();
      setting.set_file(file);
      setting.set_value(value);
      setting.set_if_present(if_present);
    }
  }
}

void Cgroup::ChangeLimits(const Limits& from, const Limits& to) const {
  if (to.memory_bytes < from.memory_bytes) {
    const uint64_t needed = ReadNumber("memory", "memory.stat", unified_ ? "anon " : "\nrss ") +
                            ReadNumber("memory", "memory.stat", "\nshmem ");
    if (needed >= to.memory_bytes / 10 * 9) {
      Fail("its processes use " + std::to_string(needed >> 20) +
           " MiB, so that memory limit would kill one. End some first, or stop the sandbox.");
    }
  }
  LaunchSpec described;
  Describe(to, described);
  for (CgroupSpec& cgroup : *described.mutable_cgroups()) {
    // On v1, the limit with swap may never be below the limit without.
    if (to.memory_bytes > from.memory_bytes)
      std::reverse(cgroup.mutable_settings()->pointer_begin(),
                   cgroup.mutable_settings()->pointer_end());
    for (const auto& setting : cgroup.settings()) {
      const std::string path = cgroup.directory() + "/" + setting.file();
      if (!TryWriteControl(path, setting.value()) && !(errno == ENOENT && setting.if_present()))
        FailWithErrno("set the limit", setting.file());
    }
  }
}

std::string Cgroup::FreezerFile(const char* v1, const char* v2) const {
  return directories_.at("freezer") + "/" + (unified_ ? v2 : v1);
}

void Cgroup::Freeze() const {
  WriteControl(FreezerFile("freezer.state", "cgroup.freeze"), unified_ ? "1" : "FROZEN");
}

void Cgroup::Thaw() const {
  const auto [file, value] = HowToThaw();
  TryWriteControl(file, value);
}

std::pair<std::string, std::string> Cgroup::HowToThaw() const {
  return {FreezerFile("freezer.state", "cgroup.freeze"), unified_ ? "0" : "THAWED"};
}

bool Cgroup::IsFreezing() const {
  return Has("freezer") &&
         ReadNumber("freezer", unified_ ? "cgroup.freeze" : "freezer.self_freezing") == 1;
}

bool Cgroup::IsFrozen() const {
  const std::string state = TryReadFile(FreezerFile("freezer.state", "cgroup.events")).value_or("");
  return state.find(unified_ ? "frozen 1" : "FROZEN") != std::string::npos;
}

uint64_t Cgroup::ReadNumber(const char* controller, const char* file,
                            const std::string& key) const {
  if (!Has(controller)) return 0;
  return NumberAfter(key,
                     TryReadFile(directories_.at(controller) + "/" + file).value_or("").c_str());
}

uint64_t Cgroup::ReadCounter(std::shared_ptr<const Fd>& kept, const char* controller,
                             const char* file, std::string_view key) const {
  if (!Has(controller)) return 0;
  if (!kept || kept->get() < 0) {
    const std::string path = directories_.at(controller) + "/" + file;
    kept = std::make_shared<const Fd>(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  }
  char text[512] = "";
  return pread(*kept, text, sizeof text - 1, 0) > 0 ? NumberAfter(key, text) : 0;
}

uint64_t Cgroup::OomKills() const {
  return ReadCounter(oom_kills_, "memory", unified_ ? "memory.events" : "memory.oom_control",
                     "\noom_kill ");
}

uint64_t Cgroup::RefusedForks() const {
  return ReadCounter(refused_forks_, "pids", "pids.events", "max ");
}

uint64_t Cgroup::Throttlings() const { return ReadNumber("cpu", "cpu.stat", "nr_throttled "); }

uint64_t Cgroup::UnwrittenBytes() const {
  if (!Has("memory")) return 0;
  const std::string figures = TryReadFile(directories_.at("memory") + "/memory.stat").value_or("");
  return NumberAfter(unified_ ? "\nfile_dirty " : "\ndirty ", figures.c_str()) +
         NumberAfter(unified_ ? "\nfile_writeback " : "\nwriteback ", figures.c_str());
}

uint64_t Cgroup::LimitIfKernelTakesMuch() const {
  if (unified_) return 0;
  const uint64_t limit = ReadNumber("memory", "memory.limit_in_bytes");
  return ReadNumber("memory", "memory.kmem.usage_in_bytes") > limit / 4 ? limit : 0;
}

void Cgroup::DropCachesIfKernelTakesMost() const {
  const uint64_t limit = LimitIfKernelTakesMuch();
  if (limit == 0 || ReadNumber("memory", "memory.kmem.usage_in_bytes") <= limit / 2) return;
  TryWriteControl(directories_.at("memory") + "/memory.force_empty", "0");
}

std::vector<pid_t> Cgroup::Processes() const {
  if (!Has("pids")) return {};
  std::istringstream pids(TryReadFile(directories_.at("pids") + "/cgroup.procs").value_or(""));
  return {std::istream_iterator<pid_t>(pids), {}};
}

void Cgroup::LimitProcesses(uint32_t count) const {
  if (Has("pids")) TryWriteControl(directories_.at("pids") + "/pids.max", std::to_string(count));
}

Usage Cgroup::ReadUsage() const {
  return {
      .memory_bytes = ReadNumber("memory", unified_ ? "memory.current" : "memory.usage_in_bytes"),
      .cpu_microseconds = unified_ ? ReadNumber("cpuacct", "cpu.stat", "usage_usec ")
                                   : ReadNumber("cpuacct", "cpuacct.usage") / 1000,
      .processes = static_cast<uint32_t>(ReadNumber("pids", "pids.current")),
  };
}

bool NeedsOwnUnifiedCgroup() {
  const Cgroup own = Cgroup::Of(getpid());
  if (!own.unified() || own.Directories().empty()) return false;
  const std::string directory = *own.Directories().begin();
  if (!IsHostRoot() && access((directory + "/cgroup.subtree_control").c_str(), W_OK) < 0)
    return true;
  return !IsMachineRoot(directory) &&
         ReadFile(directory + "/cgroup.procs") != std::to_string(getpid()) + "\n";
}

Cgroup CreateNodeCgroup(const std::string& name) {
  Cgroup own = Cgroup::Of(getpid());
  if (IsHostRoot()) {
    RequireControllers(own);
  } else {
    std::erase_if(own.directories_, [shared = NeedsOwnUnifiedCgroup()](const auto& entry) {
      return shared || access(entry.second.c_str(), W_OK) < 0;
    });
  }
  Cgroup node = own.Child(name);
  for (const std::string& directory : node.Directories()) MakeCgroup(directory);
  if (!node.unified() || node.Directories().empty()) return node;

  const std::string directory = *node.Directories().begin();
  MakeCgroup(directory + "/supervisor");
  WriteControl(directory + "/supervisor/cgroup.procs", "0");
  EnableControllers(*own.Directories().begin());
  EnableControllers(directory);
  TryWriteControl(directory + "/supervisor/cpu.weight", kSupervisorWeight);
  node.KeepListed("cgroup.subtree_control");
  if (IsHostRoot()) RequireControllers(node);
  return node;
}

void LeaveNodeCgroup(const Cgroup& node) {
  if (!node.unified() || node.Directories().empty()) return;
  const std::filesystem::path directory = *node.Directories().begin();
  const bool holds_only_the_caller =
      TryReadFile(directory / "cgroup.stat").value_or("").starts_with("nr_descendants 1\n");
  if (!holds_only_the_caller) return;
  const std::filesystem::path origin = directory.parent_path();
  if (!IsMachineRoot(origin)) {
    for (const auto& cgroup : {directory, origin}) {
      for (const std::string name : kSwitchedControllers) {
        TryWriteControl(cgroup / "cgroup.subtree_control", "-" + name);
      }
    }
  }
  TryWriteControl(origin / "cgroup.procs", "0");
  rmdir((directory / "supervisor").c_str());
}

void RemoveCgroups(const std::set<std::string>& directories) {
  int waits_left = 500;
  for (const std::string& directory : directories) {
    while (rmdir(directory.c_str()) < 0 && errno == EBUSY && waits_left-- > 0) usleep(4000);
  }
}

}  // namespace splox::jail

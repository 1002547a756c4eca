#include "jail/host/cgroups.h"

#include <mntent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <memory>
#include <sstream>

#include "jail/descriptors.h"
#include "jail/launch.pb.h"

namespace splox::jail {
namespace {

constexpr const char* kControllers[] = {"memory", "pids", "cpu", "cpuacct", "freezer"};
constexpr char kUnified[] = "";
constexpr int kCpuPeriodMicroseconds = 100'000;

// Where each v1 controller is mounted, and v2 under kUnified.
std::map<std::string, std::string> FindHierarchies() {
  std::map<std::string, std::string> mounts;
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent("/proc/self/mounts", "re"),
                                                    endmntent);
  if (!table) FailWithErrno("read /proc/self/mounts");
  while (const mntent* entry = getmntent(table.get())) {
    if (strcmp(entry->mnt_type, "cgroup2") == 0) mounts.emplace(kUnified, entry->mnt_dir);
    if (strcmp(entry->mnt_type, "cgroup") != 0) continue;
    for (const char* controller : kControllers) {
      if (hasmntopt(entry, controller)) mounts.emplace(controller, entry->mnt_dir);
    }
  }
  return mounts;
}

// The lines of /proc/PID/cgroup read "4:cpu,cpuacct:/path", and "0::/path" for v2.
std::map<std::string, std::string> ReadMemberships(pid_t pid) {
  std::map<std::string, std::string> paths;
  std::istringstream lines(ReadFile("/proc/" + std::to_string(pid) + "/cgroup"));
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
    FailWithErrno("create the cgroup", directory);
  }
}

void EnableControllers(const std::string& directory) {
  const std::string control = directory + "/cgroup.subtree_control";
  if (!TryWriteControl(control, "+memory +pids")) {
    FailWithErrno("enable the memory and pids controllers (under systemd, set Delegate=yes) in",
                  directory);
  }
  TryWriteControl(control, "+cpu");  // Without it, only a sandbox that asks for --cpus fails.
}

// It alone may both hold processes and limit its children.
bool IsMachineRoot(const std::string& directory) {
  return !TryReadFile(directory + "/cgroup.type");
}

}  // namespace

Cgroup Cgroup::Of(pid_t pid) {
  static const auto mounts = FindHierarchies();
  auto paths = ReadMemberships(pid);
  Cgroup cgroup;
  cgroup.unified_ = !mounts.contains("memory");
  for (const char* controller : kControllers) {
    const auto mount = mounts.find(cgroup.unified_ ? kUnified : controller);
    if (mount == mounts.end()) {
      if (strcmp(controller, "freezer") == 0) continue;  // Only a pause fails.
      Fail(std::string("the cgroup controller \"") + controller + "\" is not mounted");
    }
    cgroup.directories_[controller] = mount->second + paths[mount->first];
  }
  return cgroup;
}

Cgroup Cgroup::Child(const std::string& name) const {
  Cgroup child = *this;
  for (auto& [controller, directory] : child.directories_) directory.append("/").append(name);
  return child;
}

Cgroup Cgroup::WithoutFreezer() const {
  Cgroup others = *this;
  others.directories_.erase("freezer");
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
  spec.set_unified_cgroups(unified_);
  for (const std::string& directory : Directories()) {
    CgroupSpec& cgroup = *spec.add_cgroups();
    cgroup.set_directory(directory);
    for (const auto& [applies, controller, file, value, if_present] : settings) {
      if (!applies || directories_.at(controller) != directory) continue;
      auto& setting = *cgroup.add_settings();
      setting.set_file(file);
      setting.set_value(value);
      setting.set_if_present(if_present);
    }
  }
}

std::string Cgroup::FreezerFile(const char* v1, const char* v2) const {
  const auto found = directories_.find("freezer");
  return found == directories_.end() ? "" : found->second + "/" + (unified_ ? v2 : v1);
}

void Cgroup::Freeze() const {
  const std::string control = FreezerFile("freezer.state", "cgroup.freeze");
  if (control.empty()) Fail("pausing needs the cgroup freezer, which this node does not have");
  WriteControl(control, unified_ ? "1" : "FROZEN");
}

void Cgroup::Thaw() const {
  TryWriteControl(FreezerFile("freezer.state", "cgroup.freeze"), unified_ ? "0" : "THAWED");
}

bool Cgroup::IsFrozen() const {
  const std::string state = TryReadFile(FreezerFile("freezer.state", "cgroup.events")).value_or("");
  return state.find(unified_ ? "frozen 1" : "FROZEN") != std::string::npos;
}

uint64_t Cgroup::ReadNumber(const char* controller, const char* file,
                            const std::string& key) const {
  const std::string text = TryReadFile(directories_.at(controller) + "/" + file).value_or("");
  const size_t at = text.find(key);
  return at == std::string::npos ? 0 : strtoull(text.c_str() + at + key.size(), nullptr, 10);
}

uint64_t Cgroup::OomKills() const {
  return ReadNumber("memory", unified_ ? "memory.events" : "memory.oom_control", "\noom_kill ");
}

Usage Cgroup::ReadUsage() const {
  return {
      .memory_bytes = ReadNumber("memory", unified_ ? "memory.current" : "memory.usage_in_bytes"),
      .cpu_microseconds = unified_ ? ReadNumber("cpu", "cpu.stat", "usage_usec ")
                                   : ReadNumber("cpuacct", "cpuacct.usage") / 1000,
      .processes = static_cast<uint32_t>(ReadNumber("pids", "pids.current")),
  };
}

bool SharesUnifiedCgroup() {
  const Cgroup own = Cgroup::Of(getpid());
  if (!own.unified()) return false;
  const std::string directory = *own.Directories().begin();
  return !IsMachineRoot(directory) &&
         ReadFile(directory + "/cgroup.procs") != std::to_string(getpid()) + "\n";
}

Cgroup CreateNodeCgroup(const std::string& name) {
  const Cgroup own = Cgroup::Of(getpid());
  Cgroup node = own.Child(name);
  for (const std::string& directory : node.Directories()) MakeCgroup(directory);
  if (node.unified()) {
    const std::string directory = *node.Directories().begin();
    MakeCgroup(directory + "/supervisor");
    WriteControl(directory + "/supervisor/cgroup.procs", "0");
    EnableControllers(*own.Directories().begin());
    EnableControllers(directory);
  }
  return node;
}

void LeaveNodeCgroup(const Cgroup& node) {
  if (!node.unified()) return;
  const std::filesystem::path directory = *node.Directories().begin();
  const bool holds_only_the_caller =
      TryReadFile(directory / "cgroup.stat").value_or("").starts_with("nr_descendants 1\n");
  if (!holds_only_the_caller) return;
  const std::filesystem::path origin = directory.parent_path();
  if (!IsMachineRoot(origin)) {
    for (const auto& cgroup : {directory, origin}) {
      TryWriteControl(cgroup / "cgroup.subtree_control", "-memory -pids -cpu");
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

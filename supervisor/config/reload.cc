#include "supervisor/config/reload.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>

#include <algorithm>
#include <csignal>
#include <sstream>

#include "base/descriptors.h"
#include "base/wording.h"
#include "supervisor/config/tables.h"

namespace splox {
namespace {

using KeyPath = WrittenKeys::key_type;

// This must name the same keys as KeepWhatNeedsRestart().
bool NeedsRestart(const KeyPath& key) {
  static const std::set<KeyPath> kKeys = {{"node", "group"},
                                          {"node", "first_id"},
                                          {"node", "id_ranges"},
                                          {"node", "subnet"},
                                          {"capacity", "reserve"}};
  if (key[0] == "gateway") return !key.back().starts_with("api_key");
  return key[0] == "rpc" || key[0] == "fleet" || key[0] == "traces" || kKeys.contains(key);
}

void KeepWhatNeedsRestart(const Config& running, Config& next) {
  next.group = running.group;
  next.first_id = running.first_id;
  next.id_ranges = running.id_ranges;
  next.subnet = running.subnet;
  next.reserve = running.reserve;
  next.listen = running.listen;
  next.identity = running.identity;
  next.fleet = running.fleet;
  next.traces = running.traces;
  next.gateway.key = std::exchange(next.gateway, running.gateway).key;
  std::erase_if(next.written, [](const auto& entry) { return NeedsRestart(entry.first); });
  for (const auto& entry : running.written) {
    if (NeedsRestart(entry.first)) next.written.insert(entry);
  }
}

void AddWrittenKeys(const toml::table& table, const KeyPath& outer, WrittenKeys& written) {
  for (const auto& [name, value] : table) {
    KeyPath key = outer;
    key.emplace_back(name.str());
    if (!value.is_table()) {
      std::ostringstream text;
      text << toml::node_view(value);
      written[key] = text.str();
      continue;
    }
    // A table such as [node] only groups keys, and means nothing without them.
    if (!outer.empty() || NeedsRestart(key)) written[key] = "";
    AddWrittenKeys(*value.as_table(), key, written);
  }
}

// Returns the keys that only `one` has. A table stands for all the keys in it.
std::vector<KeyPath> KeysOnlyIn(const WrittenKeys& one, const WrittenKeys& other) {
  std::vector<KeyPath> keys;
  for (const auto& [key, value] : one) {
    if (other.contains(key)) continue;
    const KeyPath table(key.begin(), key.end() - 1);
    const bool is_covered = one.contains(table) && !other.contains(table);
    if (!is_covered || NeedsRestart(table) != NeedsRestart(key)) keys.push_back(key);
  }
  return keys;
}

ConfigChanges CompareConfigs(const Config& running, const Config& next) {
  ConfigChanges changes;
  const auto note = [&changes](std::vector<std::string>& list, const KeyPath& key) {
    (NeedsRestart(key) ? changes.need_restart : list).push_back(Join(key, "."));
  };
  for (const KeyPath& key : KeysOnlyIn(next.written, running.written)) note(changes.added, key);
  for (const KeyPath& key : KeysOnlyIn(running.written, next.written)) note(changes.removed, key);
  for (const auto& [key, value] : next.written) {
    const auto had = running.written.find(key);
    if (had != running.written.end() && had->second != value) note(changes.changed, key);
  }
  // The order of the tables in [models] matters too.
  if (!changes.any_applies() && next.model_rules != running.model_rules)
    changes.changed.emplace_back("models");
  std::ranges::sort(changes.need_restart);
  return changes;
}

// The first half of a config is often valid too, and would withdraw all that the second half
// grants. The kernel refuses a read lease on a file that is open for writing, and makes a new
// writer wait while the returned descriptor holds the lease.
Fd ExcludeWriters(const std::filesystem::path& path) {
  Fd file = Open(path, O_RDONLY | O_NONBLOCK);
  // A network's file system also refuses a lease that its server has not delegated.
  constexpr uint32_t kRemoteTypes[] = {NFS_SUPER_MAGIC, CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC};
  struct statfs system {};
  fstatfs(file, &system);
  if (std::ranges::count(kRemoteTypes, static_cast<uint32_t>(system.f_type)) > 0) return file;
  // A writer's arrival would raise SIGIO, which ends a process. SIGURG is ignored.
  Check(fcntl(file, F_SETSIG, SIGURG), "prepare to lock", path.native());
  if (fcntl(file, F_SETLEASE, F_RDLCK) < 0 && errno == EAGAIN)
    Fail(path.string() + " is still open for writing. Reload when that program has closed it.");
  return file;
}

}  // namespace

WrittenKeys ListWrittenKeys(const toml::table& root) {
  WrittenKeys written;
  AddWrittenKeys(root, {}, written);
  return written;
}

ReloadedConfig ReloadConfig(const Config& running) {
  const std::filesystem::path path = running.path.empty() ? FindDefaultConfig() : running.path;
  const Fd lease = path.empty() ? Fd() : ExcludeWriters(path);
  // A process that was forked meanwhile may share the descriptor, and so would keep the lease.
  KJ_DEFER(if (lease.get() >= 0) fcntl(lease, F_SETLEASE, F_UNLCK));
  Config next = ReadConfigTables(path);
  if (!running.written.empty() && std::filesystem::is_empty(path)) {
    Fail(path.string() +
         " is empty, as after a failed write. To return to the defaults, put a comment in it.");
  }
  ConfigChanges changes = CompareConfigs(running, next);
  KeepWhatNeedsRestart(running, next);
  AddFleetTenant(next);
  return {std::move(next), std::move(changes)};
}

}  // namespace splox

#include "supervisor/transfer/backup/restore.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/host_process.h"
#include "base/names.h"
#include "rpc/local_socket.h"
#include "supervisor/store/state_lock.h"
#include "supervisor/transfer/backup/reader.h"

namespace splox::backup {
namespace {

namespace fs = std::filesystem;

// Each has the folders new/ and old/. The number is the version of that layout.
constexpr char kRestoreDraft[] = "restore-draft";
constexpr char kCommittedRestore[] = "restore-1";

// What a backup replaces. The node makes the rest of the state directory again.
constexpr const char* kStateEntries[] = {"node.db", "node.db-wal", "node.db-shm",        "disks",
                                         "images",  "artifacts",   "proxy-authority.pem"};

constexpr int kMostShutdowns = 5;

void FlushNames(const fs::path& directory) {
  Check(fsync(Open(directory, O_RDONLY)), "write out", directory.native());
}

// Holds no descriptor while another restore is at work.
Fd LockRestores(const fs::path& state_dir) {
  Fd lock = Open(state_dir, O_RDONLY | O_DIRECTORY);
  return flock(lock, LOCK_EX | LOCK_NB) == 0 ? std::move(lock) : Fd();
}

bool HasRunningSandboxes(const fs::path& state_dir) {
  std::error_code none;
  return std::ranges::any_of(
      fs::directory_iterator(state_dir / "jails", none), [](const fs::directory_entry& entry) {
        return entry.path().extension() == ".sock" && rpc::ConnectLocal(entry.path()).get() >= 0;
      });
}

// Only a node can stop sandboxes, so the first command starts one if need be.
void ShutDownWithSandboxes(const Config& config, const fs::path& state_dir) {
  const Fd cli = Open(fs::read_symlink("/proc/self/exe").replace_filename("splox-node"), O_PATH);
  const auto run = [&](const char* first, const char* second) {
    std::vector<std::string> argv{"splox-node", first, second, "--state-dir", state_dir};
    if (!config.path.empty()) argv.insert(argv.end(), {"--config", config.path});
    RunHostProgram(cli, argv);
  };
  run("sandbox", "list");
  run("shutdown", "--stop-sandboxes");
}

// Returns the node's lock.
Fd EndNode(const Config& config, const fs::path& state_dir) {
  std::string cause = "something starts the node again and again.\n";
  for (int shutdowns = 0;; ++shutdowns) {
    if (auto lock = LockStateDirectory(state_dir); lock && !HasRunningSandboxes(state_dir)) {
      return std::move(*lock);
    }
    if (shutdowns == kMostShutdowns) break;
    try {
      ShutDownWithSandboxes(config, state_dir);
    } catch (...) {
      cause = CurrentFailure();
    }
  }
  Fail("cannot stop the node and its sandboxes, so nothing was restored: " + cause +
       "If no node starts here, reboot or end the processes of the cgroups that " +
       (state_dir / "jails/cgroups").string() + " lists, and restore again.");
}

fs::path NameForReplacedState(const fs::path& state_dir) {
  return state_dir / ("replaced." + TimeForFileName(NowMilliseconds()) + "." + RandomId(2));
}

void MoveState(const fs::path& from, const fs::path& to) {
  for (const char* name : kStateEntries) {
    if (fs::exists(fs::symlink_status(from / name))) fs::rename(from / name, to / name);
  }
  FlushNames(to);
  FlushNames(from);
}

// It can be repeated from any point: nothing new moves in while old/ is still there.
fs::path ExchangeStates(const fs::path& state_dir) {
  const fs::path committed = state_dir / kCommittedRestore;
  const fs::path old = committed / "old", restored = committed / "new";
  fs::path replaced;
  if (fs::exists(old)) {
    MoveState(state_dir, old);
    if (fs::is_empty(old)) {
      fs::remove(old);
    } else {
      fs::rename(old, replaced = NameForReplacedState(state_dir));
    }
    FlushNames(committed);
  }
  if (fs::exists(restored)) MoveState(restored, state_dir);
  fs::remove_all(committed);
  return replaced;
}

}  // namespace

fs::path Restore(const Config& config, const fs::path& state_dir, int backup) {
  LockStateDirectory(state_dir);  // Makes the directory, or checks who may write to it.
  const Fd only = LockRestores(state_dir);
  if (only.get() < 0) Fail("another restore to " + state_dir.string() + " is in progress.");
  const fs::path draft = state_dir / kRestoreDraft;
  RemoveUntrustedTree(draft);
  KJ_DEFER(RemoveUntrustedTree(draft));
  for (const char* part : {"new", "old"}) fs::create_directories(draft / part);
  RunReader(draft / "new", config.reserve, backup, only);

  const Fd lock = EndNode(config, state_dir);
  ExchangeStates(state_dir);  // Those of an earlier restore, if that was killed.
  fs::rename(draft, state_dir / kCommittedRestore);
  FlushNames(state_dir);
  return ExchangeStates(state_dir);
}

fs::path SettleRestore(const fs::path& state_dir) {
  if (fs::exists(state_dir / kRestoreDraft)) {
    const Fd only = LockRestores(state_dir);
    if (only.get() >= 0) RemoveUntrustedTree(state_dir / kRestoreDraft);
  }
  return ExchangeStates(state_dir);
}

}  // namespace splox::backup

#include "supervisor/store/sqlite/write_ahead_log.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "base/descriptors.h"

namespace splox {
namespace {

constexpr int kFlushPages = 100;
constexpr int kCheckpointPages = 2000;
constexpr int kLongestLogPages = 20000;
constexpr int kTriesWhilePaused = 3;
constexpr std::chrono::seconds kLongestLockWait(5);

// How long the checkpointer may hold the write lock while it waits for a reader.
constexpr int kCheckpointerPatienceMs = 20;

// SQLite keeps the log while it is connected, and holds no lock on it that another descriptor's
// close would release.
Fd OpenLogOf(sqlite3* connection) {
  return Open(sqlite3_filename_wal(sqlite3_db_filename(connection, "main")), O_RDONLY);
}

bool IsRunning(const std::future<void>& work) {
  return work.valid() && work.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

}  // namespace

WriteAheadLog::WriteAheadLog(sqlite3* writer, const std::filesystem::path& path)
    : path_(path),
      checkpointer_(path, SQLITE_OPEN_READWRITE),
      pin_(path, SQLITE_OPEN_READONLY),
      synced_log_(OpenLogOf(writer)),
      directory_(Open(path.parent_path(), O_RDONLY)),
      flushed_log_(OpenLogOf(writer)) {
  checkpointer_.Execute("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0");
  // A flush may have failed under the last supervisor, which leaves commits only in the page cache.
  // A checkpoint writes them again. If the disk is too full for it, the node must still start.
  CopyPages(SQLITE_CHECKPOINT_PASSIVE);
  const auto on_commit = [](void* self, sqlite3*, const char*, int pages) {
    static_cast<WriteAheadLog*>(self)->OnCommit(pages);
    return SQLITE_OK;
  };
  sqlite3_wal_hook(writer, on_commit, this);
  const auto on_busy = [](void* self, int tries) -> int {
    return static_cast<WriteAheadLog*>(self)->WaitForLock(tries);
  };
  sqlite3_busy_handler(writer, on_busy, this);
}

// A commit is in the log until a checkpoint has flushed it to the database.
kj::Promise<void> WriteAheadLog::Sync(EventLoop& loop) {
  auto synced = kj::newPromiseAndFulfiller<void>();
  awaiting_sync_.push_back(kj::mv(synced.fulfiller));
  if (!std::exchange(is_syncing_, true)) loop.Detach(SyncForWaiting(loop));
  return kj::mv(synced.promise);
}

// After a failed flush the kernel treats the pages as written, so the next flush would succeed
// without them. Each frame of the log is valid only if those before it are, so no later commit is
// safe either.
void WriteAheadLog::RequireNoFailedSync() const {
  if (sync_failure_.empty()) return;
  Fail(sync_failure_ +
       ". No later change can be made safe from a power failure. Check that disk, then restart the "
       "node.");
}

// All callers who ask during one flush share the next.
Task<void> WriteAheadLog::SyncForWaiting(EventLoop& loop) {
  KJ_DEFER(is_syncing_ = false);
  while (!awaiting_sync_.empty()) {
    auto waiting = std::exchange(awaiting_sync_, {});
    auto sync = [this] {
      if (directory_.get() >= 0) {
        Check(fsync(directory_), "write the directory of", path_.native());
        directory_ = Fd();
      }
      Check(fdatasync(synced_log_), "write", path_.native());
    };
    try {
      if (sync_failure_.empty()) co_await loop.OnThread(std::move(sync), WorkKind::kDatabase);
    } catch (...) {
      sync_failure_ = CurrentFailure();
    }
    for (auto& each : waiting) {
      if (each->rejectIfThrows([this] { RequireNoFailedSync(); })) each->fulfill();
    }
  }
}

void WriteAheadLog::OnCommit(int pages) {
  ++commits_;
  if (pages <= std::exchange(pages_, pages)) flushed_pages_ = checkpointed_pages_ = 0;

  // Without this, a sync waits for all that the commits before it left in memory. The kernel
  // reports a failed write once to each open file, so the next sync still hears of it.
  if (pages >= flushed_pages_ + kFlushPages && !IsRunning(flush_)) {
    flushed_pages_ = pages;
    flush_ = std::async(std::launch::async, [this] { fdatasync(flushed_log_); });
  }

  if (pages < checkpointed_pages_ + kCheckpointPages || is_checkpointing_ || !loop_) return;
  checkpointed_pages_ = pages;
  is_checkpointing_ = true;
  // A checkpoint fails on a full disk. The writers then fail too, and report it.
  checkpointed_ = Checkpoint(*loop_).Promise().catch_([](kj::Exception&&) {}).fork();
}

kj::Promise<void> WriteAheadLog::WhenCheckpointed() {
  return is_checkpointing_ ? checkpointed_.addBranch() : kj::READY_NOW;
}

// Our own thread is waited for however slow the disk is, since the write would otherwise fail.
bool WriteAheadLog::WaitForLock(int tries) {
  const auto now = std::chrono::steady_clock::now();
  if (tries == 0 || is_locked_by_thread_) lock_deadline_ = now + kLongestLockWait;
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return now < lock_deadline_;
}

Task<void> WriteAheadLog::Checkpoint(EventLoop& loop) {
  KJ_DEFER(Resume());
  co_await loop.Yield();  // The caller is still inside SQLite's commit.
  bool has_caught_up = co_await CatchUp(loop);
  if (!has_caught_up && pages_ < kLongestLogPages) co_return;
  is_paused_ = true;
  for (int tries = 0; tries < kTriesWhilePaused && !has_caught_up; ++tries) {
    has_caught_up = co_await CatchUp(loop);
  }
  auto start_over = [this, has_caught_up] { StartOver(has_caught_up); };
  co_await loop.OnThread(std::move(start_over), WorkKind::kDatabase);
}

// Copies the log without blocking writers, and returns false if one of them has committed
// meanwhile. It leaves the log pinned.
//
// The pin must come before the copy. SQLite before 3.51.3 can corrupt the database if a commit
// starts the log over just as a checkpoint begins: https://sqlite.org/wal.html#walresetbug
Task<bool> WriteAheadLog::CatchUp(EventLoop& loop) {
  pin_.RollBack();
  pin_.Execute("BEGIN; PRAGMA schema_version");
  const uint64_t commits = commits_;
  auto copy = [this] { return CopyPages(SQLITE_CHECKPOINT_PASSIVE); };
  const bool has_copied_all =
      co_await loop.ComputeOnThread<bool>(std::move(copy), WorkKind::kDatabase);
  co_return commits == commits_&& has_copied_all;
}

// Returns whether all the log's pages are in the database now.
bool WriteAheadLog::CopyPages(int mode) {
  int pages = 0, copied = 0;
  return sqlite3_wal_checkpoint_v2(checkpointer_.connection_.get(), "main", mode, &pages,
                                   &copied) == SQLITE_OK &&
         copied == pages;
}

// If writers that do not queue have kept the checkpoint from catching up, this locks them out.
void WriteAheadLog::StartOver(bool has_caught_up) {
  std::string version;
  checkpointer_.Run("PRAGMA user_version", {}, [&](auto& row) { version = row.Text(0); });
  is_locked_by_thread_ = true;
  KJ_DEFER(is_locked_by_thread_ = false);
  if (!has_caught_up) {
    sqlite3* const connection = checkpointer_.connection_.get();
    sqlite3_busy_timeout(connection, kCheckpointerPatienceMs);
    KJ_DEFER(sqlite3_busy_timeout(connection, kLongestLockWait / std::chrono::milliseconds(1)));
    pin_.RollBack();
    if (!CopyPages(SQLITE_CHECKPOINT_FULL)) return;
  }
  checkpointer_.Transact(Database::Commit::kWritten, [&] {
    pin_.RollBack();
    checkpointer_.Execute("PRAGMA user_version = " + version);  // The smallest change.
  });
}

void WriteAheadLog::Resume() {
  pin_.RollBack();
  is_paused_ = false;
  for (auto& work : queued_.releaseAsArray()) work();
  is_checkpointing_ = false;  // Last, so that no write above replaces the promise that runs this.
}

}  // namespace splox

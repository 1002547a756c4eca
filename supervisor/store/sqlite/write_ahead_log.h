// Flushes and checkpoints a database's write-ahead log on threads, so that the event loop never
// waits for the disk.
//
// A commit appends pages to the log. A checkpoint copies them to the database. Once one has caught
// up, the next commit starts the log over, and must first flush the log's new header. So that this
// commit is never the event loop's, a thread makes one of its own. Meanwhile the log is *paused*:
// a write would block the event loop, so the frequent writers wait in a queue.
#pragma once

#include <kj/vector.h>

#include <atomic>
#include <chrono>
#include <future>
#include <list>

#include "supervisor/store/sqlite/database.h"

namespace splox {

class WriteAheadLog {
 public:
  // `writer` is the event loop's connection to the database at `path`.
  WriteAheadLog(sqlite3* writer, const std::filesystem::path& path);
  ~WriteAheadLog() noexcept = default;

  kj::Promise<void> Sync(EventLoop& loop);
  void RequireNoFailedSync() const;

  // With a null `loop` there are no checkpoints, so the log only grows.
  void CheckpointOn(EventLoop* loop) { loop_ = loop; }
  kj::Promise<void> WhenCheckpointed();

  bool is_paused() const { return is_paused_; }

  // Runs `work` when the pause ends, after the work that was queued earlier.
  void Queue(kj::Function<void()> work) { queued_.add(kj::mv(work)); }

 private:
  Task<void> SyncForWaiting(EventLoop& loop);
  void OnCommit(int pages);
  bool WaitForLock(int tries);
  Task<void> Checkpoint(EventLoop& loop);
  Task<bool> CatchUp(EventLoop& loop);
  bool CopyPages(int mode);
  void StartOver(bool has_caught_up);
  void Resume();

  const std::filesystem::path path_;
  Database checkpointer_;
  Database pin_;  // While this connection reads, no commit can start the log over.
  EventLoop* loop_ = nullptr;
  uint64_t commits_ = 0;
  int pages_ = 0;
  int checkpointed_pages_ = 0;  // How many pages the log had as the last checkpoint began.
  bool is_checkpointing_ = false;
  kj::ForkedPromise<void> checkpointed_ = nullptr;
  bool is_paused_ = false;
  kj::Vector<kj::Function<void()>> queued_;
  std::atomic<bool> is_locked_by_thread_ = false;
  std::chrono::steady_clock::time_point lock_deadline_;

  Fd synced_log_;
  Fd directory_;  // It is closed once it has been flushed.
  bool is_syncing_ = false;
  std::string sync_failure_;
  std::list<kj::Own<kj::PromiseFulfiller<void>>> awaiting_sync_;

  Fd flushed_log_;
  std::future<void> flush_;
  int flushed_pages_ = 0;
};

}  // namespace splox

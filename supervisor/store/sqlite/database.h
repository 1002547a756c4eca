// SQLite for an event loop. A commit only writes to the page cache, and a lookup by an index runs
// in place. A flush goes through Sync, a query that grows with the store through Read, and a change
// that grows with it through WriteInSlices.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

#include "base/errors.h"
#include "base/event_loop.h"

struct sqlite3;
struct sqlite3_stmt;

namespace splox {

class Readers;
class WriteAheadLog;

class Database {
 public:
  struct Blob {
    std::string_view bytes;
  };
  using Value = std::variant<int64_t, std::string_view, Blob>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    int64_t Integer(int column) const;
    std::string Text(int column) const;  // Also for a blob.

   private:
    sqlite3_stmt* statement_;
  };

  // migrations[n] takes the database from version n to n + 1.
  Database(const std::filesystem::path& path, std::span<const char* const> migrations);
  ~Database() noexcept;

  // `sql` must last, and not change: its address is the key of the statement cache.
  void Run(const char* sql, std::initializer_list<Value> values = {},
           const std::function<void(const Row&)>& each_row = nullptr);

  // Every commit survives the death of the process. A synced one also survives a power failure,
  // with all those before it, and blocks for a flush: on the event loop, call Sync in its place.
  // A transaction inside another becomes part of the outer one.
  enum class Commit { kWritten, kSynced };
  void Transact(Commit commit, const std::function<void()>& work);

  // Flushes the commits so far, while the event loop goes on. Once a flush has failed, every later
  // one fails too, until the database is opened again.
  kj::Promise<void> Sync(EventLoop& loop);

  // Lets a caller refuse a change that Sync could not make safe.
  void RequireNoFailedSync() const;

  // Runs `query` on a thread, with a connection that can only read, and that sees one state of the
  // database, no older than the commits so far. Dropping the promise may not stop it, so it owns
  // its data.
  template <typename T>
  kj::Promise<T> Read(EventLoop& loop, kj::Function<T(Database&)> query) {
    auto result = std::make_shared<T>();
    auto read = [result, query = kj::mv(query)](Database& reader) mutable {
      *result = query(reader);
    };
    return WithReader(loop, kj::mv(read)).then([result] { return kj::mv(*result); });
  }

  // Calls `step`, which does a little, until it returns false. The steps of a few milliseconds make
  // one transaction, and the event loop does other work between two of those.
  Task<void> WriteInSlices(EventLoop& loop, std::function<bool()> step);

  // Between these two calls, threads copy the write-ahead log to the database.
  void StartCheckpoints(EventLoop& loop);
  kj::Promise<void> StopCheckpoints();

  // The database is paused while a thread starts the write-ahead log over. A write then succeeds,
  // but may block for a flush.
  bool is_paused() const;

  // Runs `work` at once. During a pause it runs when the pause ends, in the order of the calls.
  template <typename Work>
  kj::PromiseForResult<Work, void> WhenWritable(Work work) {
    if (!is_paused()) return Begin(work);
    auto begun = kj::newPromiseAndFulfiller<kj::PromiseForResult<Work, void>>();
    Queue([work = kj::mv(work), fulfiller = kj::mv(begun.fulfiller)]() mutable {
      if (fulfiller->isWaiting()) fulfiller->fulfill(Begin(work));
    });
    return kj::mv(begun.promise);
  }

  // Waits out a pause, for a coroutine that is about to write.
  kj::Promise<void> WhenWritable() {
    return WhenWritable([] {});
  }

 private:
  friend Readers;
  friend WriteAheadLog;

  using Connection = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  // A bare connection, with SQLite's flags for opening it.
  Database(const std::filesystem::path& path, int flags);

  // kj::evalNow, also for work without a result.
  template <typename Work>
  static kj::PromiseForResult<Work, void> Begin(Work& work) {
    if constexpr (std::is_void_v<decltype(work())>) {
      return kj::evalNow([&work]() -> kj::Promise<void> {
        work();
        return kj::READY_NOW;
      });
    } else {
      return kj::evalNow([&work] { return work(); });
    }
  }

  void Migrate(std::span<const char* const> migrations);
  void Execute(const std::string& script);
  void RollBack();  // Does nothing unless a transaction is open.
  void Verify(int result);
  kj::Promise<void> WithReader(EventLoop& loop, kj::Function<void(Database&)> query);
  void Queue(kj::Function<void()> work);

  std::filesystem::path path_;
  Connection connection_;
  std::unordered_map<const char*, Statement> statements_;
  std::unique_ptr<WriteAheadLog> log_;
  std::unique_ptr<Readers> readers_;
};

}  // namespace splox

#include "supervisor/store/sqlite/database.h"

#include <sqlite3.h>

#include "base/clock.h"
#include "supervisor/store/sqlite/readers.h"
#include "supervisor/store/sqlite/write_ahead_log.h"

namespace splox {
namespace {

constexpr double kSliceSeconds = 0.004, kSliceGapSeconds = 0.001;

int Bind(sqlite3_stmt* statement, int index, const Database::Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    return sqlite3_bind_int64(statement, index, *integer);
  }
  if (const auto* text = std::get_if<std::string_view>(&value)) {
    return sqlite3_bind_text64(statement, index, text->empty() ? "" : text->data(), text->size(),
                               SQLITE_STATIC, SQLITE_UTF8);
  }
  const std::string_view bytes = std::get<Database::Blob>(value).bytes;
  return sqlite3_bind_blob64(statement, index, bytes.data(), bytes.size(), SQLITE_STATIC);
}

}  // namespace

int64_t Database::Row::Integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string Database::Row::Text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, bytes + sqlite3_column_bytes(statement_, column)};
}

Database::Database(const std::filesystem::path& path, std::span<const char* const> migrations)
    : Database(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE) {
  Execute(
      "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
  Migrate(migrations);
  log_ = std::make_unique<WriteAheadLog>(connection_.get(), path_);
  readers_ = std::make_unique<Readers>(path_);
}

Database::Database(const std::filesystem::path& path, int flags)
    : path_(path), connection_(nullptr, sqlite3_close) {
  sqlite3* raw = nullptr;
  const int result = sqlite3_open_v2(path_.c_str(), &raw, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(raw);
  if (result != SQLITE_OK) Fail("cannot open " + path_.string() + ": " + sqlite3_errstr(result));
  sqlite3_busy_timeout(raw, 5000);
}

Database::~Database() noexcept {
  if (log_) sqlite3_busy_handler(connection_.get(), nullptr, nullptr);
}

void Database::Migrate(std::span<const char* const> migrations) {
  size_t version = 0;
  Run("PRAGMA user_version", {}, [&](const Row& row) { version = row.Integer(0); });
  if (version > migrations.size()) {
    Fail(path_.string() + " has format " + std::to_string(version) +
         ", from a newer splox-node; this one reads up to " + std::to_string(migrations.size()) +
         ". Run the newer one.");
  }
  for (; version < migrations.size(); ++version) {
    Transact(Commit::kSynced, [&] {
      Execute(migrations[version]);
      Execute("PRAGMA user_version = " + std::to_string(version + 1));
    });
  }
}

void Database::Run(const char* sql, std::initializer_list<Value> values,
                   const std::function<void(const Row&)>& each_row) {
  auto cached = statements_.find(sql);
  if (cached == statements_.end()) {
    sqlite3_stmt* prepared = nullptr;
    Verify(sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &prepared,
                              nullptr));
    cached = statements_.emplace(sql, Statement(prepared, sqlite3_finalize)).first;
  }
  const Statement in_use(cached->second.get(), sqlite3_reset);
  int index = 0;
  for (const Value& value : values) Verify(Bind(in_use.get(), ++index, value));
  int result;
  while ((result = sqlite3_step(in_use.get())) == SQLITE_ROW) each_row(Row(in_use.get()));
  if (result != SQLITE_DONE) Verify(result);
}

void Database::Transact(Commit commit, const std::function<void()>& work) {
  if (sqlite3_get_autocommit(connection_.get()) == 0) return work();
  if (commit == Commit::kSynced && log_) RequireNoFailedSync();
  if (commit == Commit::kSynced) Execute("PRAGMA synchronous = FULL");
  KJ_DEFER(if (commit == Commit::kSynced) Execute("PRAGMA synchronous = NORMAL"));
  Run("BEGIN IMMEDIATE");
  try {
    work();
    Run("COMMIT");
  } catch (...) {
    RollBack();
    throw;
  }
}

kj::Promise<void> Database::Sync(EventLoop& loop) { return log_->Sync(loop); }

void Database::RequireNoFailedSync() const { log_->RequireNoFailedSync(); }

kj::Promise<void> Database::WithReader(EventLoop& loop, kj::Function<void(Database&)> query) {
  return readers_->Run(loop, kj::mv(query));
}

Task<void> Database::WriteInSlices(EventLoop& loop, std::function<bool()> step) {
  bool goes_on = true;
  const auto slice = [&] {
    const double end = SteadySeconds() + kSliceSeconds;
    while ((goes_on = step()) && SteadySeconds() < end) continue;
  };
  const auto commit = [&] { Transact(Commit::kWritten, slice); };
  for (;;) {
    auto written = WhenWritable(commit);
    co_await written;
    if (!goes_on) co_return;
    co_await loop.After(kSliceGapSeconds);
    co_await log_->WhenCheckpointed();  // Or the log would grow faster than a slow disk takes it.
  }
}

void Database::StartCheckpoints(EventLoop& loop) { log_->CheckpointOn(&loop); }

kj::Promise<void> Database::StopCheckpoints() {
  log_->CheckpointOn(nullptr);
  return log_->WhenCheckpointed();
}

bool Database::is_paused() const { return log_->is_paused(); }

void Database::Queue(kj::Function<void()> work) { log_->Queue(kj::mv(work)); }

void Database::RollBack() {
  sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

void Database::Execute(const std::string& script) {
  Verify(sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr));
}

void Database::Verify(int result) {
  if (result != SQLITE_OK) Fail(path_.string() + ": " + sqlite3_errmsg(connection_.get()));
}

}  // namespace splox

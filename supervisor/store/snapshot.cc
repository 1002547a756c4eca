#include "supervisor/store/snapshot.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <map>

#include "base/descriptors.h"
#include "base/names.h"
#include "supervisor/store/migrations.h"

namespace splox {
namespace {

using SqliteConnection = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;
using TextRows = std::vector<std::vector<std::string>>;

SqliteConnection OpenRecords(const std::filesystem::path& path, int flags) {
  sqlite3* raw = nullptr;
  const int result = sqlite3_open_v2(path.c_str(), &raw, flags, nullptr);
  SqliteConnection connection(raw, sqlite3_close);
  if (result != SQLITE_OK) Fail("cannot open " + path.string() + ": " + sqlite3_errstr(result));
  sqlite3_busy_timeout(raw, 5000);
  return connection;
}

TextRows Query(const SqliteConnection& connection, const char* sql) {
  TextRows rows;
  const auto add = [](void* all, int count, char** values, char**) {
    static_cast<TextRows*>(all)->emplace_back(values, values + count);
    return SQLITE_OK;
  };
  if (sqlite3_exec(connection.get(), sql, add, &rows, nullptr) != SQLITE_OK) {
    Fail(std::string("node.db: ") + sqlite3_errmsg(connection.get()));
  }
  return rows;
}

std::vector<std::string> QueryColumn(const SqliteConnection& connection, const char* sql) {
  std::vector<std::string> values;
  for (auto& row : Query(connection, sql)) values.push_back(std::move(row[0]));
  return values;
}

}  // namespace

RecordsSnapshot::RecordsSnapshot(const std::filesystem::path& database)
    : connection_(OpenRecords(database, SQLITE_OPEN_READONLY)) {
  Query(connection_, "SELECT id FROM node");  // Loads the schema, so that Begin is quick.
}

// A transaction gets its snapshot at its first read.
void RecordsSnapshot::Begin() { Query(connection_, "BEGIN; SELECT id FROM node"); }

std::vector<RecordsSnapshot::Sandbox> RecordsSnapshot::Sandboxes() {
  std::map<std::string, std::vector<Checkpoint>> checkpoints;
  for (auto& row :
       Query(connection_, "SELECT sandbox_id, disk, label FROM checkpoints ORDER BY rowid DESC")) {
    checkpoints[row[0]].push_back({row[1], row[2]});
  }
  std::vector<Sandbox> all;
  for (const auto& row :
       Query(connection_, "SELECT id, name, disk FROM sandboxes WHERE whole ORDER BY created_at")) {
    all.push_back({row[0], row[1], row[2], std::move(checkpoints[row[0]])});
  }
  return all;
}

std::vector<RecordsSnapshot::Sandbox> RecordsSnapshot::Volumes() {
  std::vector<Sandbox> all;
  for (const auto& row : Query(connection_, "SELECT name, disk FROM volumes WHERE whole"))
    all.push_back({.name = row[0], .disk = row[1]});
  return all;
}

std::vector<std::string> RecordsSnapshot::Artifacts() {
  return QueryColumn(connection_, "SELECT id FROM artifacts");
}

Fd RecordsSnapshot::CopyInto(const std::filesystem::path& directory) {
  KJ_DEFER(connection_.reset());
  // SQLite opens a file only by its name, and without a journal needs that no longer.
  const std::filesystem::path path = directory / ("backup-" + RandomId(6) + ".db");
  Fd file = Open(path, O_RDONLY | O_CREAT | O_EXCL, 0600);
  const SqliteConnection copy = [&] {
    KJ_DEFER(unlink(path.c_str()));
    SqliteConnection opened = OpenRecords(path, SQLITE_OPEN_READWRITE);
    Query(opened, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
    return opened;
  }();
  sqlite3_backup* copying = sqlite3_backup_init(copy.get(), "main", connection_.get(), "main");
  const int result = copying ? sqlite3_backup_step(copying, -1) : sqlite3_errcode(copy.get());
  sqlite3_backup_finish(copying);
  if (result != SQLITE_DONE) Fail(std::string("cannot copy node.db: ") + sqlite3_errstr(result));
  return file;
}

std::vector<std::string> AdoptRecords(const std::filesystem::path& database) {
  const SqliteConnection connection = OpenRecords(database, SQLITE_OPEN_READWRITE);
  if (std::stoul(QueryColumn(connection, "PRAGMA user_version").at(0)) > std::size(kMigrations)) {
    Fail("the backup has the records of a newer splox-node. Restore it with that one.");
  }
  // The id names cgroups and firewall tables, and the first node may still run on this machine.
  Query(connection, "UPDATE node SET id = lower(hex(randomblob(6)))");
  if (Query(connection, "SELECT name FROM sqlite_schema WHERE name = 'volumes'").empty())
    return QueryColumn(connection, "SELECT disk FROM sandboxes WHERE whole");
  return QueryColumn(
      connection,
      "SELECT disk FROM sandboxes WHERE whole UNION SELECT disk FROM volumes WHERE whole");
}

}  // namespace splox

#include "supervisor/store/old_chats.h"

#include <algorithm>
#include <utility>

namespace splox {
namespace {

constexpr int64_t kChatsFoundAtOnce = 4096, kEventsDeletedAtOnce = 16;

int64_t NewestRunNumber(Database& database) {
  int64_t number = 0;
  database.Run("SELECT max(number) FROM runs", {}, [&](auto& row) { number = row.Integer(0); });
  return number;
}

// Returns whether more may be left. A fleet may have stored the run again meanwhile.
bool DeleteSomeEvents(Database& database, const std::string& run) {
  int64_t deleted = 0;
  database.Run(
      "DELETE FROM events WHERE rowid IN (SELECT rowid FROM events WHERE run = ?1 "
      "  AND NOT EXISTS (SELECT 1 FROM runs WHERE id = ?1) LIMIT ?2) RETURNING 1",
      {run, kEventsDeletedAtOnce}, [&](auto&) { ++deleted; });
  return deleted == kEventsDeletedAtOnce;
}

}  // namespace

OldChats OldChats::Find(Database& reader, int64_t before) {
  OldChats old;
  old.before_ = before;
  old.newest_ = NewestRunNumber(reader);
  // DISTINCT has a chat that goes on examined once, and not once for each of its old runs.
  reader.Run(
      "SELECT chat, tenant FROM ("
      "  SELECT DISTINCT chat, tenant FROM runs INDEXED BY runs_by_end WHERE finished_at < ?1"
      ") AS old WHERE NOT EXISTS ("
      "  SELECT 1 FROM runs AS own WHERE chat = old.chat AND tenant = old.tenant "
      "    AND (finished_at IS NULL OR finished_at >= ?1 OR EXISTS ("
      "      SELECT 1 FROM runs WHERE follows = own.id AND chat != own.chat))) LIMIT ?2",
      {before, kChatsFoundAtOnce},
      [&](auto& row) { old.chats_.emplace_back(row.Text(0), row.Text(1)); });
  return old;
}

bool OldChats::DeleteSome(Database& database) {
  if (!unfinished_.empty()) {
    if (DeleteSomeEvents(database, unfinished_)) return true;
    const std::string run = std::exchange(unfinished_, "");
    database.Run("DELETE FROM arrivals WHERE run = ?", {run});
  }
  if (DeleteHiddenRun(database)) return true;
  // Without a condition, SQLite would write to the table even when it is empty.
  database.Run("DELETE FROM expired_chats WHERE last_run > 0");
  if (chats_.empty()) return false;
  HideNextChat(database);
  return true;
}

// Returns false if no run is hidden.
bool OldChats::DeleteHiddenRun(Database& database) {
  std::string run;
  database.Run(
      "SELECT id FROM expired_chats CROSS JOIN runs USING (chat, tenant) WHERE number <= last_run "
      "LIMIT 1",
      {}, [&](auto& row) { run = row.Text(0); });
  if (run.empty()) return false;
  database.Run("DELETE FROM steps WHERE run = ?", {run});
  database.Run("DELETE FROM runs WHERE id = ?", {run});
  newest_ = std::min(newest_, NewestRunNumber(database));  // A deleted number is used again.
  if (DeleteSomeEvents(database, run)) {
    // Should the supervisor die, the next one deletes the events of the runs in this table.
    database.Run("INSERT OR IGNORE INTO arrivals VALUES (?)", {run});
    unfinished_ = run;
  }
  return true;
}

// The chat stays if it is in use again.
void OldChats::HideNextChat(Database& database) {
  database.Run(
      "INSERT INTO expired_chats SELECT ?1, ?2, number FROM ("
      "  SELECT number, finished_at FROM runs WHERE chat = ?1 AND tenant = ?2 "
      "  ORDER BY number DESC LIMIT 1) "
      "WHERE finished_at < ?3 AND NOT EXISTS ("
      "  SELECT 1 FROM runs AS newer CROSS JOIN runs AS own ON own.id = newer.follows "
      "  WHERE newer.number > ?4 AND own.chat = ?1 AND own.tenant = ?2)",
      {chats_.back().first, chats_.back().second, before_, newest_});
  chats_.pop_back();
}

}  // namespace splox

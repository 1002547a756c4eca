#include "supervisor/store/memories.h"

#include <kj/encoding.h>

#include "base/errors.h"

namespace splox {
namespace {

constexpr int64_t kEventsIndexedAtOnce = 8;
constexpr size_t kLongestMemoryNote = 16 << 10;
constexpr int64_t kMostNoteBytes = 8 << 20, kMostNotes = 10'000;

// The last run in the scope ?1 of each chat, and those that they follow.
#define SPLOX_LIVE_RUNS                                                                     \
  "WITH RECURSIVE live (id) AS (SELECT id FROM runs WHERE number IN ("                      \
  "    SELECT max(number) FROM kept_runs WHERE memory = ?1 AND parent = '' GROUP BY chat) " \
  "  UNION SELECT follows FROM live JOIN runs USING (id) WHERE follows != '') "

#define SPLOX_HIT(text)                                                      \
  "SELECT json_object('id', m.id, 'role', role, 'time', time, 'text', " text \
  ", 'run', m.run, "                                                         \
  "  'chat', (SELECT chat FROM runs WHERE id = m.run)) "

}  // namespace

std::string Memories::Scope(const std::string& sandbox_id, const std::string& tenant,
                            const std::string& shared) {
  if (shared.empty()) return sandbox_id;
  return "s" + std::string(kj::encodeHex(kj::str(tenant, "/", shared).asBytes()).cStr());
}

Task<void> Memories::Update(EventLoop& loop, std::string scope) {
  auto survey = [scope](Database& reader) { return Memories(reader).Survey(scope); };
  Lag lag = co_await database_.Read<Lag>(loop, std::move(survey));
  size_t undone = 0, behind = 0;
  auto step = [&] {
    if (undone < lag.undone.size()) {
      database_.Run("DELETE FROM remembered WHERE scope = ? AND run = ?",
                    {scope, lag.undone[undone++]});
      return true;
    }
    if (behind < lag.behind.size() && !CatchUp(scope, lag.behind[behind])) ++behind;
    return behind < lag.behind.size();
  };
  co_await database_.WriteInSlices(loop, step);
}

Memories::Lag Memories::Survey(const std::string& scope) {
  Lag lag;
  database_.Run(SPLOX_LIVE_RUNS "SELECT run FROM remembered WHERE scope = ?1 AND run NOT IN live",
                {scope}, [&](auto& row) { lag.undone.push_back(row.Text(0)); });
  database_.Run(SPLOX_LIVE_RUNS
                "SELECT id FROM live WHERE EXISTS (SELECT 1 FROM events WHERE run = id AND seq >= "
                "  coalesce((SELECT events FROM remembered WHERE scope = ?1 AND run = id), 0))",
                {scope}, [&](auto& row) { lag.behind.push_back(row.Text(0)); });
  return lag;
}

bool Memories::CatchUp(const std::string& scope, const std::string& run) {
  int64_t from = 0, until = 0;
  database_.Run("SELECT events FROM remembered WHERE scope = ? AND run = ?", {scope, run},
                [&](auto& row) { from = row.Integer(0); });
  database_.Run("SELECT max(seq) + 1 FROM events WHERE run = ? AND seq < ?",
                {run, from + kEventsIndexedAtOnce}, [&](auto& row) { until = row.Integer(0); });
  if (until <= from) return false;
  database_.Transact(Database::Commit::kWritten, [&] {
    database_.Run(
        "INSERT INTO memories (scope, run, seq, role, time, text) "
        "SELECT ?1, run, seq, json ->> 'role', json ->> 'time', substr(json ->> 'text', 1, 200000) "
        "FROM events WHERE run = ?2 AND seq >= ?3 AND seq < ?4 AND type = 'message' "
        "  AND json ->> 'role' IN ('user', 'assistant') AND json ->> 'text' != '' "
        "  AND json ->> 'from' IS NULL",
        {scope, run, from, until});
    database_.Run("INSERT INTO remembered VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET events = ?3",
                  {scope, run, until});
  });
  return true;
}

// The index's stemmer may reduce two scopes to one word, so the scope column is compared as well.
std::string Memories::Match(const std::string& scope, const std::string& match, int64_t limit) {
  return List(SPLOX_HIT("substr(snippet(memory_index, 1, '', '', '…', 64), 1, 2000)")
              "FROM memory_index JOIN memories AS m ON m.id = memory_index.rowid "
              "WHERE memory_index MATCH ?2 AND m.scope = ?1 "
              "ORDER BY bm25(memory_index, 0, 1), m.time DESC LIMIT ?3",
              {scope, "scope: " + scope + " AND text: (" + match + ")", limit});
}

std::string Memories::Containing(const std::string& scope, const std::string& pieces,
                                 int64_t limit) {
  return List(SPLOX_HIT("substr(text, max(1, min(instr(text, value)) - 60), 240)")
              "FROM memories AS m, json_each(?2) WHERE scope = ?1 AND instr(text, value) "
              "GROUP BY m.id ORDER BY count(*) DESC, time DESC LIMIT ?3",
              {scope, pieces, limit});
}

std::string Memories::Chats(const std::string& scope, int64_t offset, int64_t limit) {
  return List(
      "SELECT json_object('chat', chat, 'time', last, 'messages', messages, 'start', ("
      "  SELECT substr(text, 1, 200) FROM memories AS m JOIN runs ON runs.id = run "
      "  WHERE scope = ?1 AND chat = page.chat ORDER BY number, seq LIMIT 1)) "
      "FROM (SELECT chat, max(time) AS last, count(*) AS messages FROM memories "
      "  JOIN runs ON runs.id = run WHERE scope = ?1 GROUP BY chat "
      "  ORDER BY last DESC LIMIT ?3 OFFSET ?2) AS page",
      {scope, offset, limit});
}

std::string Memories::Messages(const std::string& scope, const std::string& chat, int64_t offset,
                               int64_t limit) {
  return List(
      "WITH RECURSIVE line (id, depth) AS ("
      "  SELECT * FROM (SELECT id, 0 FROM runs JOIN remembered ON run = id AND scope = ?1 "
      "    WHERE chat = ?2 ORDER BY number DESC LIMIT 1) "
      "  UNION ALL SELECT follows, depth + 1 FROM line JOIN runs USING (id)) "
      "SELECT json_object('role', role, 'time', time, 'text', text) "
      "FROM line JOIN memories ON scope = ?1 AND run = line.id AND run != '' "
      "ORDER BY depth DESC, seq LIMIT ?4 OFFSET ?3",
      {scope, chat, offset, limit});
}

int64_t Memories::Save(const std::string& scope, const Note& note) {
  if (note.text.size() > kLongestMemoryNote) Fail("a note is at most 16 KiB. Save several.");
  int64_t id = 0;
  bool is_full = false;
  database_.Run(
      "SELECT max(id * (text = ?2)), count(*) >= ?3 OR "
      "  total(length(CAST(text AS BLOB))) + length(CAST(?2 AS BLOB)) > ?4 "
      "FROM memories WHERE scope = ?1 AND run = ''",
      {scope, note.text, kMostNotes, kMostNoteBytes}, [&](auto& row) {
        id = row.Integer(0);
        is_full = row.Integer(1) != 0;
      });
  if (id != 0) return id;
  if (is_full) Fail("a memory holds at most 10,000 notes, of 8 MiB in all. Forget some.");
  database_.Run("INSERT INTO memories VALUES (NULL, ?, '', 0, 'note', ?, ?) RETURNING id",
                {scope, note.time, note.text}, [&](auto& row) { id = row.Integer(0); });
  return id;
}

bool Memories::Forget(const std::string& scope, int64_t id) {
  return List("DELETE FROM memories WHERE scope = ? AND run = '' AND id = ? RETURNING id",
              {scope, id}) != "[]";
}

std::vector<Note> Memories::Notes(const std::string& scope) {
  std::vector<Note> notes;
  database_.Run("SELECT id, time, text FROM memories WHERE scope = ? AND run = '' ORDER BY id",
                {scope}, [&](auto& row) {
                  notes.push_back({row.Integer(0), row.Integer(1), row.Text(2)});
                });
  return notes;
}

void Memories::CopyNotes(const std::string& from, const std::string& to) {
  database_.Run(
      "INSERT INTO memories SELECT NULL, ?2, run, seq, role, time, text FROM memories "
      "WHERE scope = ?1 AND run = '' ORDER BY id",
      {from, to});
}

// Most sandboxes have nothing here, and a read costs less than a write that changes nothing.
kj::Promise<void> Memories::Drop(EventLoop& loop, const std::string& scope) {
  if (List("SELECT 1 FROM memories WHERE scope = ? LIMIT 1", {scope}) == "[]") return kj::READY_NOW;
  auto dropped = database_.WriteInSlices(loop, [this, scope] { return DropSome(scope); })
                     .Promise()
                     .catch_([](kj::Exception&&) {})  // On a full disk, the next start does it.
                     .fork();
  loop.Detach(dropped.addBranch());
  return dropped.addBranch();
}

// Deleting a run's row also deletes its entries in the index. The notes remain after that.
bool Memories::DropSome(const std::string& scope) {
  return List(
             "DELETE FROM remembered WHERE rowid IN ("
             "  SELECT rowid FROM remembered WHERE scope = ? LIMIT 1) RETURNING 1",
             {scope}) != "[]" ||
         List(
             "DELETE FROM memories WHERE id IN ("
             "  SELECT id FROM memories WHERE scope = ? LIMIT 16) RETURNING 1",
             {scope}) != "[]";
}

void Memories::DropThoseWithoutSandbox(EventLoop& loop) {
  std::vector<std::string> scopes;
  database_.Run(
      "SELECT DISTINCT scope FROM memories WHERE scope < 's' "
      "AND scope NOT IN (SELECT id FROM sandboxes)",
      {}, [&](auto& row) { scopes.push_back(row.Text(0)); });
  for (const std::string& scope : scopes) loop.Detach(Drop(loop, scope));
}

std::string Memories::List(const char* sql, std::initializer_list<Database::Value> values) {
  std::string list;
  database_.Run(sql, values, [&](auto& row) { list += (list.empty() ? "" : ",") + row.Text(0); });
  return "[" + list + "]";
}

}  // namespace splox

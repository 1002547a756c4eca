#include "supervisor/store/mail.h"

#include "base/errors.h"

namespace splox {
namespace {

constexpr int64_t kMostOpenMessages = 10'000, kMostOpenBytes = 256 << 20;

#define SPLOX_SELECT_MESSAGES(message) \
  "SELECT id, key, source, " message ", received_at, status, run, restarts FROM letters "
#define SPLOX_IS_OPEN "status IN ('waiting', 'running')"

std::optional<ActorMessage> FirstOf(std::vector<ActorMessage> messages) {
  return messages.empty() ? std::nullopt : std::optional(std::move(messages[0]));
}

}  // namespace

void Mail::Put(const ActorRecord& actor) {
  database_.Run("INSERT OR REPLACE INTO actors VALUES (?, ?, ?, ?, ?, ?)",
                {actor.name, Database::Blob{actor.spec}, actor.sandbox_id, actor.chat, actor.halt,
                 actor.error});
}

void Mail::Delete(const std::string& actor) {
  database_.Transact(Database::Commit::kWritten, [&] {
    ForgetSchedules(actor);
    database_.Run("DELETE FROM letters WHERE actor = ?", {actor});
    database_.Run("DELETE FROM actors WHERE name = ?", {actor});
  });
}

std::vector<ActorRecord> Mail::Actors() {
  std::vector<ActorRecord> actors;
  database_.Run("SELECT * FROM actors", {}, [&](auto& row) {
    actors.push_back(
        {row.Text(0), row.Text(1), row.Text(2), row.Text(3), row.Text(4), row.Text(5)});
  });
  return actors;
}

int64_t Mail::Add(const std::string& actor, const ActorMessage& message) {
  // A webhook's signature never expires, so the key of a signed message outlasts the message.
  database_.Run("SELECT 1 FROM spent_keys WHERE actor = ? AND key = ?", {actor, message.key},
                [](auto&) { Fail("this signed body has been delivered before."); });
  const auto bytes = static_cast<int64_t>(message.text.size());
  database_.Run(
      "SELECT count(*), total(bytes) FROM letters INDEXED BY open_letters WHERE actor = ? "
      "AND " SPLOX_IS_OPEN,
      {actor}, [&](auto& row) {
        if (row.Integer(0) < kMostOpenMessages && row.Integer(1) + bytes <= kMostOpenBytes) return;
        FailForNow("the mailbox is full: it holds 10,000 unanswered messages, or 256 MiB.");
      });
  int64_t id = 0;
  database_.Run(
      "INSERT INTO letters VALUES (NULL, ?, ?, ?, ?, 'waiting', '', 0, ?, substr(?6, 1, 200), "
      "?6) RETURNING id",
      {actor, message.key, message.source, message.received_at, bytes, message.text},
      [&](auto& row) { id = row.Integer(0); });
  return id;
}

// The whole text is dropped here, since the message's run has stored it by now, or never will.
void Mail::Update(const ActorMessage& message) {
  database_.Run("UPDATE letters SET status = ?, run = ?, restarts = ?, message = '' WHERE id = ?",
                {message.status, message.run, message.restarts, message.id});
}

void Mail::ReleaseKey(int64_t id) {
  database_.Run("UPDATE letters SET key = '' WHERE id = ?", {id});
}

std::optional<ActorMessage> Mail::Find(const std::string& actor, int64_t id) {
  return FirstOf(Select(SPLOX_SELECT_MESSAGES("start") "WHERE actor = ? AND id = ?", {actor, id}));
}

std::optional<ActorMessage> Mail::FindByKey(const std::string& actor, const std::string& key) {
  return FirstOf(Select(SPLOX_SELECT_MESSAGES("start") "WHERE actor = ? AND key = ? AND key != ''",
                        {actor, key}));
}

std::optional<ActorMessage> Mail::Next(const std::string& actor) {
  return FirstOf(Select(
      SPLOX_SELECT_MESSAGES("message") "INDEXED BY open_letters WHERE actor = ? AND " SPLOX_IS_OPEN
                                       " ORDER BY id LIMIT 1",
      {actor}));
}

std::vector<ActorMessage> Mail::Latest(const std::string& actor, int64_t limit) {
  return Select(SPLOX_SELECT_MESSAGES("start") "WHERE actor = ? ORDER BY id DESC LIMIT ?",
                {actor, limit});
}

int64_t Mail::CountOpen(const std::string& actor) {
  int64_t count = 0;
  database_.Run(
      "SELECT count(*) FROM letters INDEXED BY open_letters WHERE actor = ? AND " SPLOX_IS_OPEN,
      {actor}, [&](auto& row) { count = row.Integer(0); });
  return count;
}

bool Mail::HasWaitingFrom(const std::string& actor, const std::string& source) {
  return !Select(SPLOX_SELECT_MESSAGES(
                     "start") "INDEXED BY open_letters WHERE actor = ? AND " SPLOX_IS_OPEN
                              " AND run = '' AND source = ? LIMIT 1",
                 {actor, source})
              .empty();
}

bool Mail::DeleteAnswered(int64_t before) {
  bool found = false;
  database_.Run(
      "DELETE FROM letters WHERE id IN (SELECT id FROM letters WHERE received_at < ? AND "
      "NOT " SPLOX_IS_OPEN " LIMIT 256) RETURNING id",
      {before}, [&](auto&) { found = true; });
  return found;
}

bool Mail::DeleteAnsweredOf(const std::string& actor) {
  bool found = false;
  database_.Run(
      "DELETE FROM letters WHERE id IN (SELECT id FROM letters WHERE actor = ? AND "
      "NOT " SPLOX_IS_OPEN " LIMIT 256) RETURNING id",
      {actor}, [&](auto&) { found = true; });
  return found;
}

int64_t Mail::Due(const std::string& actor, const std::string& rule) {
  int64_t due = 0;
  database_.Run("SELECT due FROM schedules WHERE actor = ? AND rule = ?", {actor, rule},
                [&](auto& row) { due = row.Integer(0); });
  return due;
}

void Mail::SetDue(const std::string& actor, const std::string& rule, int64_t due) {
  database_.Run("INSERT OR REPLACE INTO schedules VALUES (?, ?, ?)", {actor, rule, due});
}

void Mail::ForgetSchedules(const std::string& actor) {
  database_.Run("DELETE FROM schedules WHERE actor = ?", {actor});
}

std::vector<ActorMessage> Mail::Select(const char* sql,
                                       std::initializer_list<Database::Value> values) {
  std::vector<ActorMessage> messages;
  database_.Run(sql, values, [&](auto& row) {
    messages.push_back({row.Integer(0), row.Text(1), row.Text(2), row.Text(3), row.Integer(4),
                        row.Text(5), row.Text(6), row.Integer(7)});
  });
  return messages;
}

}  // namespace splox

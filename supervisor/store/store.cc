#include "supervisor/store/store.h"

#include <algorithm>

#include "base/clock.h"
#include "base/errors.h"
#include "base/json_text.h"
#include "rpc/run_event.h"
#include "supervisor/store/harness_store.h"
#include "supervisor/store/migrations.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

using Commit = Database::Commit;
using Row = Database::Row;

// An actor's chat never ends, so a history has a limit. Less is read of the messages that precede a
// summary, but still far more than a summary keeps.
constexpr size_t kMostHistoryBytes = 128 << 20, kBytesBeforeSummary = 16 << 20;

// A run is loaded whole, unless that would pass what one message to splox-loop can hold.
constexpr size_t kMostLoadedBytes = 512 << 20;

ArtifactRecord ReadArtifact(const Row& row) {
  return {row.Text(0), row.Text(1), row.Text(2), row.Text(3), row.Integer(4), row.Integer(5)};
}

}  // namespace

EventRecord EventRecord::Of(std::string json) {
  const std::string_view quoted = MemberText(json, "type");
  if (!quoted.starts_with('"')) Fail("an event has no type");
  std::string type(quoted.substr(1, quoted.size() - 2));
  return {std::move(type), std::move(json)};
}

Store::Store(const std::filesystem::path& path)
    : own_(std::make_unique<Database>(path, kMigrations)), database_(*own_) {}

std::string Store::NodeId() { return Texts("SELECT id FROM node", {}).at(0); }

void Store::AddSandbox(const SandboxRecord& sandbox) {
  database_.Run("INSERT INTO sandboxes VALUES (?, ?, ?, ?, ?, ?, ?, 0, '')",
                {sandbox.id, sandbox.name, Database::Blob{sandbox.spec}, sandbox.created_at,
                 int64_t{sandbox.whole}, sandbox.wanted, sandbox.disk});
}

void Store::CompleteSandbox(const SandboxRecord& sandbox) {
  database_.Run("UPDATE sandboxes SET whole = 1, name = ?, spec = ?, created_at = ? WHERE id = ?",
                {sandbox.name, Database::Blob{sandbox.spec}, sandbox.created_at, sandbox.id});
}

void Store::AbandonSandbox(const std::string& id) {
  database_.Run("UPDATE sandboxes SET whole = 0 WHERE id = ?", {id});
}

void Store::RenameSandbox(const std::string& id, const std::string& name) {
  database_.Transact(Commit::kWritten, [&] {
    database_.Run("UPDATE sandboxes SET name = ? WHERE id = ?", {name, id});
    database_.Run("UPDATE runs SET sandbox_name = ? WHERE sandbox_id = ?", {name, id});
  });
}

void Store::WantSandbox(const std::string& id, const std::string& wanted) {
  database_.Run("UPDATE sandboxes SET wanted = ? WHERE id = ?", {wanted, id});
}

void Store::ChangeSandbox(const std::string& id, const std::string& spec) {
  database_.Run("UPDATE sandboxes SET spec = ? WHERE id = ?", {Database::Blob{spec}, id});
}

void Store::ChangeDisk(const std::string& id, const std::string& disk) {
  database_.Run("UPDATE sandboxes SET disk = ? WHERE id = ?", {disk, id});
}

void Store::ChangeNote(const std::string& id, const std::string& note) {
  database_.Run("UPDATE sandboxes SET note = ? WHERE id = ?", {note, id});
}

void Store::DeleteSandbox(const std::string& id) {
  database_.Run("DELETE FROM shares WHERE sandbox_id = ?", {id});
  database_.Run("DELETE FROM hook_answers WHERE sandbox_id = ?", {id});
  database_.Run("DELETE FROM harness_store WHERE harness = ?", {HarnessStore::IdWithin(id)});
  database_.Run("DELETE FROM checkpoints WHERE sandbox_id = ?", {id});
  database_.Run("DELETE FROM sandboxes WHERE id = ?", {id});
}

std::vector<SandboxRecord> Store::Sandboxes() {
  std::vector<SandboxRecord> sandboxes;
  database_.Run("SELECT id, name, spec, created_at, whole, wanted, disk, note FROM sandboxes", {},
                [&](const Row& row) {
                  sandboxes.push_back({row.Text(0), row.Text(1), row.Text(2), row.Integer(3),
                                       row.Integer(4) != 0, row.Text(5), row.Text(6), row.Text(7)});
                });
  return sandboxes;
}

void Store::AddRun(const RunRecord& run) {
  // A fleet may store a run again while retention is deleting the earlier copy.
  if (!Texts("SELECT id FROM runs WHERE id = ?1 EXCEPT SELECT id FROM kept_runs WHERE id = ?1",
             {run.id})
           .empty()) {
    DeleteRun(run.id);
  }
  // The number is past those of expired chats, or the view kept_runs could hide the new run.
  database_.Run(
      "INSERT INTO runs (number, id, chat, sandbox_id, sandbox_name, request, parent, status, "
      "  started_at, tenant, follows, memory) "
      "VALUES (1 + max(coalesce((SELECT max(number) FROM runs), 0), "
      "                coalesce((SELECT max(last_run) FROM expired_chats), 0)), "
      "  ?, ?, ?, ?, ?, ?, 'running', ?, ?, ?, ?)",
      {run.id, run.chat, run.sandbox_id, run.sandbox_name, Database::Blob{run.request}, run.parent,
       NowMilliseconds(), TenantOf(run.sandbox_name), run.follows, run.memory});
}

void Store::DeleteRun(const std::string& id) {
  database_.Transact(Commit::kWritten, [&] {
    database_.Run("DELETE FROM events WHERE run = ?", {id});
    database_.Run("DELETE FROM steps WHERE run = ?", {id});
    database_.Run("DELETE FROM runs WHERE id = ?", {id});
  });
}

void Store::ReopenRun(const std::string& id) {
  database_.Run("UPDATE runs SET status = 'running', finished_at = NULL WHERE id = ?", {id});
}

void Store::MoveRun(const std::string& id, const std::string& sandbox_id,
                    const std::string& sandbox_name, const std::string& memory) {
  database_.Run("UPDATE runs SET sandbox_id = ?, sandbox_name = ?, memory = ? WHERE id = ?",
                {sandbox_id, sandbox_name, memory, id});
}

void Store::SetRunStatus(const std::string& id, const std::string& status, int64_t started_at,
                         int64_t finished_at) {
  database_.Run("UPDATE runs SET status = ?, started_at = ?, finished_at = ? WHERE id = ?",
                {status, started_at, finished_at, id});
}

std::vector<std::string> Store::RunsOfChatsIn(const std::string& sandbox_id) {
  return Texts(
      "WITH RECURSIVE wanted (id) AS ("
      "  SELECT id FROM kept_runs WHERE (chat, tenant) IN ("
      "    SELECT chat, tenant FROM kept_runs WHERE sandbox_id = ?) "
      "  UNION SELECT follows FROM wanted JOIN runs USING (id)) "
      "SELECT id FROM wanted JOIN runs USING (id) ORDER BY number",
      {sandbox_id});
}

#define SPLOX_SELECT_RUNS(condition)                                                         \
  "SELECT id, chat, sandbox_id, sandbox_name, request, parent, follows, memory, status, "    \
  "  json_extract(who, '$.program'), json_extract(who, '$.agent'), started_at, finished_at " \
  "FROM (SELECT *, (SELECT json FROM events WHERE run = id AND type = 'run.agent') AS who "  \
  "      FROM kept_runs WHERE " condition                                                    \
  "        AND ?2 IN ('', sandbox_name) AND ?4 IN ('', status) AND ?6 IN ('*', tenant) "     \
  "      ORDER BY number DESC LIMIT ?5) ORDER BY number DESC"

std::vector<RunRecord> Store::Runs(const RunFilter& filter) {
  // Each filter has a statement of its own, so that SQLite sees which index it can use.
  const char* sql = SPLOX_SELECT_RUNS("TRUE");
  if (!filter.sandbox_name.empty()) sql = SPLOX_SELECT_RUNS("sandbox_name = ?2");
  if (filter.status == "running") sql = SPLOX_SELECT_RUNS("finished_at IS NULL");
  if (!filter.chat.empty()) sql = SPLOX_SELECT_RUNS("chat = ?3");
  if (!filter.id.empty()) sql = SPLOX_SELECT_RUNS("id = ?1 AND ?3 IN ('', chat)");
  std::vector<RunRecord> runs;
  database_.Run(sql,
                {filter.id, filter.sandbox_name, filter.chat, filter.status, filter.limit,
                 filter.tenant.value_or("*")},
                [&](const Row& row) {
                  runs.push_back({row.Text(0), row.Text(1), row.Text(2), row.Text(3), row.Text(4),
                                  row.Text(5), row.Text(6), row.Text(7), row.Text(8), row.Text(9),
                                  row.Text(10), row.Integer(11), row.Integer(12)});
                });
  for (RunRecord& run : runs) run.spending = spending_.OfRun(run.id);
  return runs;
}

Payer Store::PayerOf(const std::string& run, const std::string& sandbox_name) {
  Payer payer{{run}, sandbox_name};
  for (;;) {
    const auto parent = Texts(
        "SELECT above.id FROM runs JOIN runs AS above ON above.id = runs.parent WHERE runs.id = ?",
        {payer.runs.back()});
    // The runs of a forged archive could be each other's parents.
    if (parent.empty() || std::ranges::count(payer.runs, parent[0]) > 0) return payer;
    payer.runs.push_back(parent[0]);
  }
}

std::string Store::LastRunOf(const std::string& chat, const std::string& tenant) {
  const auto last =
      Texts("SELECT id FROM kept_runs WHERE chat = ? AND tenant = ? ORDER BY number DESC LIMIT 1",
            {chat, tenant});
  return last.empty() ? "" : last[0];
}

bool Store::Shrink() {
  const auto has_free_pages = [this] { return Texts("PRAGMA freelist_count", {}).at(0) != "0"; };
  if (!has_free_pages()) return false;
  Texts("PRAGMA incremental_vacuum(16)", {});
  return has_free_pages();
}

void Store::AppendEvents(const std::string& run, uint64_t first,
                         const std::vector<EventRecord>& events, const std::string& status,
                         const Payer* payer) {
  database_.Transact(Commit::kWritten, [&] {
    auto seq = static_cast<int64_t>(first);
    for (const auto& [type, json] : events) {
      database_.Run("INSERT INTO events VALUES (?, ?, ?, ?)", {run, seq++, type, json});
      if (payer == nullptr) {
        spending_.CountCopy(run, json);
      } else if (rpc::CountsUsage(rpc::EventTypeNamed(type))) {
        spending_.Charge(*payer, rpc::EventView(json).usage_json());
      }
    }
    if (status.empty()) return;
    database_.Run("UPDATE runs SET status = ?, finished_at = ? WHERE id = ?",
                  {status, NowMilliseconds(), run});
  });
}

std::vector<std::string> Store::Events(const std::string& run, uint64_t from, uint64_t until) {
  return Texts("SELECT json FROM events WHERE run = ? AND seq >= ? AND seq < ? ORDER BY seq",
               {run, static_cast<int64_t>(from), static_cast<int64_t>(until)});
}

uint64_t Store::EventCount(const std::string& run) {
  return std::stoull(
      Texts("SELECT coalesce(max(seq) + 1, 0) FROM events WHERE run = ?", {run}).at(0));
}

std::vector<std::string> Store::RunMessages(const std::string& run) {
  return Texts("SELECT json FROM events WHERE run = ? AND type = 'message' ORDER BY seq", {run});
}

std::string Store::LastEvent(const std::string& run, const std::string& type) {
  const auto last = Texts(
      "SELECT json FROM events WHERE run = ? AND type = ? ORDER BY seq DESC LIMIT 1", {run, type});
  return last.empty() ? "" : last[0];
}

std::vector<std::string> Store::ChatMessages(const std::string& chat, const std::string& tenant) {
  std::vector<std::string> messages;  // Newest first.
  size_t room = kMostHistoryBytes, loaded = 0;
  for (std::string run = LastRunOf(chat, tenant); !run.empty() && room > 0;) {
    std::vector<std::string> own = RunMessages(run);
    for (auto message = own.rbegin(); message != own.rend() && loaded < kMostLoadedBytes;
         ++message) {
      loaded += message->size();
      room -= std::min(room, message->size());
      if (rpc::EventView(*message).role() == rpc::MessageRole::kSummary)
        room = std::min(room, kBytesBeforeSummary);
      messages.push_back(std::move(*message));
    }
    const auto earlier = Texts("SELECT follows FROM runs WHERE id = ?", {run});
    run = earlier.empty() ? "" : earlier[0];
  }
  std::ranges::reverse(messages);
  return messages;
}

void Store::AddArtifact(const ArtifactRecord& artifact) {
  database_.Run("INSERT INTO artifacts VALUES (?, ?, ?, ?, ?, ?)",
                {artifact.id, artifact.run, artifact.sandbox_name, artifact.name, artifact.bytes,
                 artifact.created_at});
}

void Store::DeleteArtifact(const std::string& id) {
  database_.Run("DELETE FROM artifacts WHERE id = ?", {id});
}

void Store::MoveArtifact(const std::string& id, const std::string& sandbox_name) {
  database_.Run("UPDATE artifacts SET sandbox_name = ? WHERE id = ?", {sandbox_name, id});
}

std::optional<ArtifactRecord> Store::FindArtifact(const std::string& id) {
  std::optional<ArtifactRecord> found;
  database_.Run("SELECT * FROM artifacts WHERE id = ?", {id},
                [&](const Row& row) { found = ReadArtifact(row); });
  return found;
}

int64_t Store::ArtifactBytes() {
  return std::stoll(Texts("SELECT coalesce(sum(bytes), 0) FROM artifacts", {}).at(0));
}

std::vector<ArtifactRecord> Store::Artifacts(const std::string& run) {
  std::vector<ArtifactRecord> artifacts;
  database_.Run("SELECT * FROM artifacts WHERE ? IN ('', run) ORDER BY rowid", {run},
                [&](const Row& row) { artifacts.push_back(ReadArtifact(row)); });
  return artifacts;
}

std::vector<std::string> Store::OldArtifacts(int64_t before) {
  return Texts("SELECT id FROM artifacts WHERE created_at < ?", {before});
}

std::vector<std::string> Store::Texts(const char* sql,
                                      std::initializer_list<Database::Value> values) {
  std::vector<std::string> texts;
  database_.Run(sql, values, [&](const Row& row) { texts.push_back(row.Text(0)); });
  return texts;
}

}  // namespace splox

#include "supervisor/store/unsent_traces.h"

#include <optional>

namespace splox {
namespace {

// A run that has been deleted counts as ended, so that it leaves the queue.
constexpr char kSelectEndedTraces[] =
    "SELECT ticket, run, first_event, tenant FROM unsent_traces LEFT JOIN runs ON id = run "
    "WHERE id IS NULL OR finished_at IS NOT NULL ORDER BY ticket LIMIT ?";

// No node nests its runs this deep. The limit guards against a cycle in imported records.
constexpr int kMostAncestors = 64;

struct Announcement {
  UnsentTrace::Place place;
  std::string call;
};

// Finds the event in which its parent has announced the run that began at `start`.
std::optional<Announcement> FindAnnouncement(Database& database, const UnsentTrace::Place& start) {
  std::optional<Announcement> found;
  database.Run(
      "SELECT run, seq, json_extract(json, '$.call') FROM events "
      "WHERE run = (SELECT json_extract(json, '$.parent') FROM events WHERE run = ?1 AND seq = ?2) "
      "  AND type IN ('agent.started', 'agent.spawned') AND json_extract(json, '$.child') = ?1 "
      "LIMIT 1",
      {start.run, start.event}, [&](auto& row) {
        found = Announcement{{row.Text(0), row.Integer(1)}, row.Text(2)};
      });
  return found;
}

}  // namespace

void UnsentTraces::Add(const std::string& run, uint64_t first_event) {
  database_.Run("INSERT INTO unsent_traces (run, first_event) VALUES (?, ?)",
                {run, static_cast<int64_t>(first_event)});
}

void UnsentTraces::Remove(int64_t ticket) {
  database_.Run("DELETE FROM unsent_traces WHERE ticket = ?", {ticket});
}

int64_t UnsentTraces::CountEnded(int64_t most) {
  int64_t count = 0;
  database_.Run(kSelectEndedTraces, {most}, [&](auto&) { ++count; });
  return count;
}

std::vector<UnsentTrace> UnsentTraces::Ended(int64_t most) {
  std::vector<UnsentTrace> ended;
  database_.Run(kSelectEndedTraces, {most}, [&](auto& row) {
    ended.push_back({row.Integer(0), row.Text(3), {row.Text(1), row.Integer(2)}});
  });
  for (UnsentTrace& trace : ended) FindAncestors(trace);
  return ended;
}

void UnsentTraces::FindAncestors(UnsentTrace& trace) {
  trace.root = trace.start;
  for (int depth = 0; depth < kMostAncestors; ++depth) {
    const std::optional<Announcement> found = FindAnnouncement(database_, trace.root);
    if (!found) return;
    trace.root = {found->place.run, LastBefore(found->place, "run.started")};
    if (depth > 0) continue;
    trace.parent = trace.root;
    trace.parent_call = found->call;
    if (!found->call.empty()) trace.parent.event = LastBefore(found->place, "message", "assistant");
  }
}

int64_t UnsentTraces::LastBefore(const UnsentTrace::Place& place, const char* type,
                                 const char* role) {
  int64_t event = 0;
  database_.Run(
      "SELECT seq FROM events WHERE run = ? AND seq < ? AND type = ? "
      "  AND coalesce(json_extract(json, '$.role'), '') = ? ORDER BY seq DESC LIMIT 1",
      {place.run, place.event, type, role}, [&](auto& row) { event = row.Integer(0); });
  return event;
}

}  // namespace splox

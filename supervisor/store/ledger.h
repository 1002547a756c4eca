// The two logs in the database: the node's events, and the audit log.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "rpc/node.capnp.h"
#include "supervisor/store/sqlite/database.h"

namespace splox {

// A ledger is a log of numbered entries that grows only at its end. Followers read from the
// database, so a slow follower costs no memory.
//
// Each entry belongs to a tenant, or to the node's admins if its tenant is empty. The limit on the
// number of entries applies to each of them separately, so nobody can push out another's entries.
class Ledger {
 public:
  struct Query {
    int64_t from = 0;  // The first entry's number. -N asks for the last N entries.
    bool wait = false;
    std::string sandbox;

    // If set, the follower gets only this tenant's entries and those about no sandbox, and sees the
    // sandboxes under the names that the tenant uses.
    std::string tenant;
  };

  Ledger(EventLoop& loop, Database& database, const std::string& table);

  // Adds an entry that belongs to the sandbox's tenant. `json` is the text of an object. The entry
  // is written when the event loop is next idle and the database is not paused, so it never delays
  // the command that it describes.
  void Add(std::string sandbox, std::string json);
  void AddFor(std::string tenant, std::string sandbox, std::string json);

  // Writes the added entries now, unless the database is paused.
  void Flush();

  // Every entry that is added later has this number or a higher one.
  int64_t Next();

  Task<void> Follow(Query query, rpc::EventSink::Client sink);

  // `time` is in milliseconds since 1970.
  Task<void> DeleteOlderThan(int64_t time);
  Task<void> KeepNewestOfEachTenant(int64_t most);

 private:
  struct Entry {
    int64_t time;
    std::string tenant;
    std::string sandbox;
    std::string json;
  };

  Task<int64_t> StartOfLast(int64_t count, const Query& query);
  std::vector<std::string> Read(int64_t from, int64_t until, const Query& query);

  // Deleted entries leave gaps in the numbers, and these two step over a gap.
  int64_t FirstFrom(int64_t seq);   // Returns `next_` if there is no such entry.
  int64_t LastBefore(int64_t seq);  // Returns zero if there is no such entry.

  EventLoop& loop_;
  Database& database_;
  const std::string insert_, select_, select_numbers_, select_first_, select_last_;
  const std::string select_excess_, delete_old_, delete_excess_;
  int64_t next_;  // The number of the first entry that is not written yet.
  std::vector<Entry> unwritten_;
  bool flush_due_ = false;
  bool awaits_database_ = false;
  bool failing_ = false;
  std::vector<kj::Own<kj::PromiseFulfiller<void>>> waiting_;
};

// What has happened to sandboxes, runs and the node, as `splox-node events` shows it.
class NodeEvents : public Ledger {
 public:
  NodeEvents(EventLoop& loop, Database& database) : Ledger(loop, database, "node_events") {}

  // Adds the event node.`what`.
  void AddAboutNode(const std::string& what);
};

// Who has done what, or been refused. Its entries are written with AuditEntry.
class AuditLog : public Ledger {
 public:
  AuditLog(EventLoop& loop, Database& database) : Ledger(loop, database, "audit") {}
};

}  // namespace splox

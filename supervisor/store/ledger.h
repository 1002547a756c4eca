// The two logs in the database: the node's events, and the audit log.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "rpc/node.capnp.h"
#include "supervisor/store/sqlite/database.h"

namespace splox {

// A numbered record that only grows at its end: the node's events, or its audit log. Followers read
// from the store, so a slow one costs no memory.
class Ledger {
 public:
  struct Query {
    int64_t from = 0;
    bool wait = false;
    std::string sandbox;
    std::string
        tenant;  // If set, only its entries and the node's, with sandboxes as it names them.
  };

  Ledger(EventLoop& loop, Database& database, const std::string& table);

  // `json` is the text of an object. It is written once the event loop has nothing else to do, so
  // while the command that it tells of starts, and not before. It also waits out a pause of the
  // database.
  void Add(std::string sandbox, std::string json);
  void Flush();

  // Every later entry has this number or a higher one.
  int64_t Next();

  Task<void> Follow(Query query, rpc::EventSink::Client sink);

  // Deletes a few of the entries that are older than `before`, or beyond the last `most`. Returns
  // whether to go on.
  bool Trim(int64_t before, int64_t most);

 private:
  struct Entry {
    int64_t time;
    std::string sandbox;
    std::string json;
  };

  Task<int64_t> StartOfLast(int64_t count, const Query& query);
  std::vector<std::string> Read(int64_t from, int64_t until, const Query& query);
  int64_t First();

  EventLoop& loop_;
  Database& database_;
  const std::string insert_, select_, select_numbers_, select_first_, select_last_, trim_;
  int64_t next_ = 1;  // Of the first that is not written.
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

// Stores the events of an agent's run, and sends them to those who follow it.
#pragma once

#include <deque>
#include <list>
#include <map>
#include <optional>

#include "base/event_loop.h"
#include "rpc/node.capnp.h"
#include "supervisor/store/ledger.h"
#include "supervisor/store/store.h"
#include "supervisor/tenants/secrets.h"

namespace splox {

// The events of one agent run. Followers read the stored ones from the store, so what they see is
// stored by construction, and a slow one costs no memory.
class EventLog {
 public:
  // Continues whatever the store has of the run.
  EventLog(Store& store, NodeEvents& node_events, const Secrets& secrets, std::string run,
           std::string chat, std::string sandbox);

  // Each is the text of an object with a "type".
  void Append(std::vector<std::string> events);
  void Show(std::string event);

  // Stores it ahead of the next event, in that one's transaction. This is for frequent events on
  // which nothing depends, since the supervisor's death may lose it.
  void AppendWithNext(std::string event);

  // Appends run.finished, unless that has been done.
  void Finish(const std::string& status, const std::string& text, const std::string& error,
              const std::string& error_kind = "");

  // Without `wait`, only what is stored so far.
  Task<void> Follow(uint64_t from, rpc::EventSink::Client sink, bool wait);

  const std::string& chat() const { return chat_; }
  uint64_t count() const { return count_; }

  // For a run whose events a fleet keeps: it has the first `count`. From the first of these on,
  // WhenCopied waits until it has all that there are now.
  void NoteCopied(uint64_t count);
  bool is_copied() const { return !copied_ || *copied_ >= count_; }
  kj::Promise<void> WhenCopied();

 private:
  struct Follower {
    // What was shown and not stored, each with the number of stored events before it.
    std::deque<std::pair<uint64_t, std::string>> shown;
    kj::Own<kj::PromiseFulfiller<void>> wake;
  };

  // What run.finished reports.
  struct Totals {
    void Add(std::string_view event);

    uint64_t iterations = 0;
    std::map<std::string, int64_t> usage{{"input_tokens", 0}, {"output_tokens", 0}};
  };

  void Write(std::vector<std::string> events, const std::string& status);
  std::vector<std::string> TakeNext(Follower& follower, uint64_t& position);
  void Wake();

  Store& store_;
  NodeEvents& node_events_;
  const Secrets& secrets_;
  std::string sandbox_;
  std::string run_;
  std::string chat_;
  uint64_t count_;
  std::optional<Totals> totals_;   // Kept as it goes, unless the run had events before.
  std::vector<std::string> held_;  // By AppendWithNext.
  bool finished_ = false;
  std::optional<uint64_t> copied_;
  std::multimap<uint64_t, kj::Own<kj::PromiseFulfiller<void>>> awaiting_copy_;
  std::list<Follower> followers_;
};

}  // namespace splox

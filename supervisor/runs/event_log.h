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

// The events of one agent's run. Followers read events back from the store, so they never see an
// event that failed to be stored, and a slow follower costs no memory.
class EventLog {
 public:
  // The numbering continues after the events that the store already has for the run.
  EventLog(Store& store, NodeEvents& node_events, const Secrets& secrets, std::string run,
           std::string chat, std::string sandbox);

  // Each event is the text of a JSON object with a "type". Append stores events, whereas Show only
  // sends its event to the current followers.
  void Append(std::vector<std::string> events);
  void Show(std::string event);

  // Stores the event together with the next one, in the same transaction. The event is lost if the
  // supervisor dies first, so use this only for frequent events on which nothing depends.
  void AppendWithNext(std::string event);

  // Appends run.finished, unless that has been done.
  void Finish(const std::string& status, const std::string& text, const std::string& error,
              const std::string& error_kind = "");

  // Sends the events from number `from` on. With `wait` it goes on until the run ends, and
  // otherwise it stops after those that are stored so far.
  Task<void> Follow(uint64_t from, rpc::EventSink::Client sink, bool wait);

  const std::string& chat() const { return chat_; }
  uint64_t count() const { return count_; }

  // Who is charged for the requests that the events record. It is set while a run is in progress.
  std::optional<Payer> payer;

  // A fleet keeps a copy of its runs' events, and NoteCopied records that it has the first `count`.
  // WhenCopied resolves once the fleet has every event that exists now, or at once if NoteCopied
  // was never called.
  void NoteCopied(uint64_t count);
  bool is_copied() const { return !copied_ || *copied_ >= count_; }
  kj::Promise<void> WhenCopied();

 private:
  struct Follower {
    // What was shown and not stored, each with the number of stored events before it.
    std::deque<std::pair<uint64_t, std::string>> shown;
    size_t shown_bytes = 0;
    kj::Own<kj::PromiseFulfiller<void>> wake;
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
  // Unset for a run that had earlier events, whose replies Finish counts in the store.
  std::optional<uint64_t> iterations_;
  std::vector<std::string> held_;  // The events that AppendWithNext has not yet stored.
  bool finished_ = false;
  std::optional<uint64_t> copied_;
  std::multimap<uint64_t, kj::Own<kj::PromiseFulfiller<void>>> awaiting_copy_;
  std::list<Follower> followers_;
};

}  // namespace splox

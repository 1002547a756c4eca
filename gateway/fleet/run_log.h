// Reads and writes a run's records in the fleet. An append succeeds only if the writer has seen the
// previous record. So if two nodes both think that they have a run, one of them fails.
#pragma once

#include "gateway/fleet/streams.h"

namespace splox::gateway::fleet {

// What a record in the state "queued" asks for.
struct Job {
  static Job Of(const Record& record);
  Record Queued(const std::string& home, uint64_t next = 0, int64_t time = 0) const;

  std::string chat;
  std::string follows;
  std::string sandbox;
  std::string image;
  std::string request;  // This and the next are serialized structs of node.capnp.
  std::string spec;
};

class RunLog {
 public:
  RunLog(Streams& streams, std::string run) : streams_(streams), run_(std::move(run)) {}

  const std::string& run() const { return run_; }

  // The last record that was read or written. Its head has "state" (queued, running or finished)
  // and "node". It also has the number of events so far as "next", and the last event's "time" and
  // "status".
  const Record& tail() const { return tail_; }
  bool Is(const char* state) const { return tail_["state"] == state; }
  uint64_t events() const {
    return tail_.head.is_object() ? tail_.head.value("next", uint64_t{0}) : 0;
  }
  int64_t time() const { return tail_.head.is_object() ? tail_.head.value("time", int64_t{0}) : 0; }

  // False if the fleet has no such run.
  asio::awaitable<bool> Refresh();
  asio::awaitable<void> Require();

  // These return false if another writer has appended since tail().
  asio::awaitable<bool> Append(Record record);
  asio::awaitable<bool> AppendEvents(std::string node, std::vector<std::string> events);
  asio::awaitable<bool> End(std::string status, std::string error);

  // Sends events to the current followers without storing them. They may be lost.
  void Show(const std::vector<std::string>& events);

  asio::awaitable<Job> ReadJob();
  asio::awaitable<std::vector<std::string>> ReadEvents();

  // Works like Run.follow.
  asio::awaitable<void> Follow(uint64_t from, rpc::EventSink::Client sink, bool wait);

 private:
  std::string NewsSubject() const;

  Streams& streams_;
  std::string run_;
  Record tail_;
};

}  // namespace splox::gateway::fleet

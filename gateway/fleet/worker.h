// A node's part in the fleet: it sends heartbeats, takes jobs, and answers the other nodes.
#pragma once

#include <set>

#include "gateway/fleet/hosting.h"
#include "gateway/fleet/mover.h"

namespace splox::gateway::fleet {

// A Worker lasts as long as the process.
class Worker {
 public:
  Worker(Bus& bus, rpc::Gateway::JoinFleetParams::Reader params);

  // May be called again after it has failed.
  asio::awaitable<void> Join();

  Streams& streams() { return streams_; }
  const std::string& name() const { return name_; }

 private:
  bool has_room() const {
    return !draining_ && !is_moving_ && refusal_.empty() && In({}) < good_until_ &&
           hosted_.size() < max_runs_;
  }

  asio::awaitable<void> SendHeartbeat();
  asio::awaitable<void> SendHeartbeats();
  asio::awaitable<void> Pull(std::string image);
  asio::awaitable<void> Dispatch(std::string run, std::string ack);
  asio::awaitable<void> Reclaim(RunLog log, std::string ack);
  asio::awaitable<bool> IsAlive(std::string node);
  bool CanHold(const RunLog& log) const;
  asio::awaitable<Json> AnswerOffer(Record question);
  bool Take(RunLog log, const std::string& ack);
  asio::awaitable<void> Host(std::string run, std::shared_ptr<Hosting> hosting);
  void Acknowledge(const std::string& ack, const std::string& word);
  void PutBack(const std::string& ack, Duration delay);

  asio::awaitable<void> Listen();
  asio::awaitable<void> Reply(Message message);
  asio::awaitable<Json> Answer(Record question);
  asio::awaitable<Json> Steer(Record question);
  asio::awaitable<void> Drain();

  Streams streams_;
  rpc::Node::Client node_;
  rpc::Member::Client member_;
  const std::string name_;
  const uint32_t max_runs_;
  const double lease_seconds_, keep_seconds_;
  Mover mover_{streams_, node_, name_};

  std::map<std::string, std::shared_ptr<Hosting>> hosted_;
  std::set<std::string> images_;
  std::map<std::string, rpc::Wakeup*> pullers_;
  std::string refusal_;
  rpc::Deadline good_until_;  // After this time, other nodes may soon take this node for dead.
  bool is_closed_ = false;    // Set when the node itself is drained.
  bool draining_ = false;
  bool is_moving_ = false;
  Json drained_;
};

}  // namespace splox::gateway::fleet

// Runs one of the fleet's runs on this node, and copies its events to NATS.
#pragma once

#include "gateway/fleet/run_log.h"

namespace splox::gateway::fleet {

// Withdraws this node's claim to a named sandbox, unless the node has that sandbox. `claim` is the
// number of the claim's record in kPlaces, and `earlier` is the record to put back.
asio::awaitable<void> WithdrawClaim(Streams& streams, rpc::Member::Client member,
                                    std::string sandbox, uint64_t claim, Record earlier);

class Hosting {
 public:
  enum class Result : uint8_t { kSettled, kNotNow };

  Hosting(Streams& streams, rpc::Member::Client member, std::string node, RunLog log,
          std::string ack)
      : ack(std::move(ack)),
        streams_(streams),
        member_(kj::mv(member)),
        node_(std::move(node)),
        log_(std::move(log)) {}
  ~Hosting() noexcept = default;

  // Starts the run, and copies its events to the fleet until it ends or another node writes to its
  // log.
  asio::awaitable<Result> Host();

  // Interrupts the run. Its events so far are still copied, if NATS comes back in time.
  void Release() { hold_.reset(); }

  std::string ack;  // The subject at which the run's job is acknowledged.
  std::optional<rpc::Run::Client> run;

 private:
  asio::awaitable<bool> Start();
  asio::awaitable<bool> StartHere(Job job, bool moved, bool other_spec);
  asio::awaitable<uint64_t> Claim(Job job, uint64_t place);
  asio::awaitable<void> AdoptChat(std::string chat, std::string last);
  asio::awaitable<bool> Copy();

  Streams& streams_;
  rpc::Member::Client member_;
  const std::string node_;
  RunLog log_;
  std::optional<rpc::Hold::Client> hold_;
};

}  // namespace splox::gateway::fleet

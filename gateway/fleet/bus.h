// A connection to NATS, for coroutines. libnats has threads of its own, which only bus.cc deals
// with.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>

#include "rpc/asio_bridge.h"
#include "rpc/gateway.capnp.h"

namespace splox::gateway::fleet {

using Duration = std::chrono::milliseconds;

struct Message {
  std::string reply;
  std::string data;
  std::string status;  // Set in the server's own notices, which have no data.
};

struct Header {
  const char* name = nullptr;  // Null for none.
  std::string value;
};

// Thrown if no reply came. The request may still have been carried out.
struct Unanswered : std::runtime_error {
  using runtime_error::runtime_error;
};

class Bus {
 public:
  // Blocks until it is connected, and afterwards reconnects whenever needed. A process has one Bus.
  Bus(asio::io_context& io, rpc::FleetSettings::Reader settings);

  asio::io_context& io() { return io_; }

  void Publish(const std::string& subject, const std::string& data, const std::string& reply = "",
               const Header& header = Header());

  asio::awaitable<std::string> Request(std::string subject, std::string data, Duration patience) {
    return Request(std::move(subject), std::move(data), patience, Header());
  }
  asio::awaitable<std::string> Request(std::string subject, std::string data, Duration patience,
                                       Header header);

 private:
  friend class Inbox;
  struct Connection;

  asio::io_context& io_;
  // Never closed, because its threads may call back until the process exits.
  Connection* connection_;
  std::string reply_prefix_;
  uintptr_t last_inbox_ = 0;
  std::map<uintptr_t, class Inbox*> inboxes_;
};

class Inbox {
 public:
  enum class For : uint8_t { kReply, kDeliveries };

  // All inboxes for replies share one subscription. A message that JetStream delivers keeps its
  // original subject, so an inbox for deliveries needs its own subscription.
  Inbox(Bus& bus, For purpose, const std::string& subject = "");
  ~Inbox();

  const std::string& subject() const { return subject_; }
  asio::awaitable<std::optional<Message>> Next(rpc::Deadline deadline);

 private:
  friend class Bus;

  Bus& bus_;
  const uintptr_t id_;
  std::string subject_;
  void* subscription_ = nullptr;
  std::deque<Message> messages_;
  rpc::Wakeup arrival_;
};

asio::awaitable<void> Sleep(Duration time);

// Runs `work` to its end, and logs a failure.
void Background(asio::io_context& io, asio::awaitable<void> work);

// Returns the message of the exception that is being handled.
std::string CurrentErrorText();

}  // namespace splox::gateway::fleet

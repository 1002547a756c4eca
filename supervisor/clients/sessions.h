#pragma once

#include <capnp/serialize-async.h>

#include "supervisor/clients/client.h"
#include "supervisor/node.h"

namespace splox {

// The clients that are connected, on the socket or over TLS.
class Sessions {
 public:
  explicit Sessions(Node& node);

  // Until the client leaves, or goes past a limit.
  Task<void> Serve(capnp::MessageStream& stream, ClientPtr client);

  // Answers the client's calls with the reason, briefly.
  Task<void> TurnAway(capnp::MessageStream& stream, std::string client, std::string why);

  void RecordRefusal(const std::string& client, const std::string& why);

  size_t count() const { return count_; }
  int64_t last_left_at() const { return last_left_at_; }

 private:
  Task<void> Converse(capnp::MessageStream& stream, std::string client,
                      capnp::Capability::Client root);

  Node& node_;
  size_t count_ = 0;
  int64_t last_left_at_;
  int64_t refusal_second_ = 0;
  size_t refusals_ = 0;  // In that second.
};

}  // namespace splox

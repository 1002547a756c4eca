// The main function that the supervisor's children splox-loop and splox-gateway share.
#pragma once

#include <capnp/capability.h>

#include "rpc/asio_bridge.h"

namespace splox::rpc {

struct Child {
  const char* name;
  capnp::Capability::Client (*make_server)(asio::io_context& io);
  bool takes_descriptors = false;
};

// Serves the supervisor on descriptor 3, and exits when the supervisor disconnects. Returns only
// after a failure, with the exit status.
int ServeSupervisor(const Child& child);

}  // namespace splox::rpc

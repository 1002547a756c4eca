// What splox-loop and splox-gateway have in common.
#pragma once

#include <capnp/capability.h>

#include "rpc/asio_bridge.h"

namespace splox::rpc {

struct Child {
  const char* name;
  capnp::Capability::Client (*make_server)(asio::io_context& io);
  bool takes_descriptors = false;
};

// Serves the supervisor on descriptor 3, and exits when that leaves. Returns only after a failure,
// with the exit status.
int ServeSupervisor(const Child& child);

}  // namespace splox::rpc

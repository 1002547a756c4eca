// Serves the RPC's Fleet object, with which clients submit runs and see the nodes.
#pragma once

#include "gateway/fleet/streams.h"

namespace splox::gateway::fleet {

// The fleet, as the clients of the node `own_name` see it.
rpc::Fleet::Client ServeFleet(Streams& streams, std::string own_name);

}  // namespace splox::gateway::fleet

// Serves the RPC's Run object for a run whose events are in NATS.
#pragma once

#include "gateway/fleet/streams.h"

namespace splox::gateway::fleet {

// A run of the fleet, wherever it is.
rpc::Run::Client ServeFleetRun(Streams& streams, std::string id);

}  // namespace splox::gateway::fleet

// Compares E2B's API on the gateway with the RPC of the same node.
#pragma once

#include "bench/rows.h"

namespace splox::bench {

// Runs `true` over one persistent connection for each API, and again while another client has
// stopped reading.
Finding CommandOverHttp(Rig& rig, LoadSize size);

// Also reports the peak memory of the gateway and the supervisor.
Finding FilesOverHttp(Rig& rig, LoadSize size);

}  // namespace splox::bench

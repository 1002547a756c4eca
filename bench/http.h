// E2B's API on the gateway, beside the RPC of the same node.
#pragma once

#include "bench/rows.h"

namespace splox::bench {

// `true` over one kept connection each, and again beside a client that has stopped reading.
Finding CommandOverHttp(Rig& rig, LoadSize size);

// With the peak memory of the gateway and the supervisor.
Finding FilesOverHttp(Rig& rig, LoadSize size);

}  // namespace splox::bench

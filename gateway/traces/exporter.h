// Sends the traces of the node's runs to a collector, as the config's [traces] asks.
#pragma once

#include "rpc/asio_bridge.h"
#include "rpc/gateway.capnp.h"

namespace splox::gateway::traces {

// Returns only by throwing, if the supervisor fails a call. It holds one batch of spans at a time,
// and a run leaves `queue` only after the collector has answered for all of the run's spans.
asio::awaitable<void> Export(kj::Own<rpc::TraceSettings::Reader> settings,
                             rpc::TraceQueue::Client queue);

}  // namespace splox::gateway::traces

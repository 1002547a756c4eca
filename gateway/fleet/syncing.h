// Asks the NATS servers whether a power cut could lose what they have acknowledged.
#pragma once

#include "gateway/fleet/streams.h"

namespace splox::gateway::fleet {

// Whether every NATS server reports `sync_interval: always`. The servers tell only an account that
// imports their report from the system account. For any other account this returns false.
asio::awaitable<bool> SyncsAlways(Streams& streams);

}  // namespace splox::gateway::fleet

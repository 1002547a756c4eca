// Asks the NATS servers whether a power cut could lose what they have acknowledged.
#pragma once

#include "gateway/fleet/streams.h"

namespace splox::gateway::fleet {

// Whether every NATS server says that it has `sync_interval: always`. They tell only an account
// that imports their report from the system account; to any other the answer is false.
asio::awaitable<bool> SyncsAlways(Streams& streams);

}  // namespace splox::gateway::fleet

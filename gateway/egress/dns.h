// Answers a sandbox's DNS queries. Those of a routed sandbox go to the host's resolvers, which it
// may have no route to. No other query leaves the node, since its name could carry data.
#pragma once

#include <netinet/in.h>

#include <string>

#include "gateway/http/stream.h"
#include "rpc/gateway.capnp.h"

namespace splox::gateway {

inline constexpr uint16_t kDnsPort = 53;

// Answers `asker` on the sandbox's datagram socket.
asio::awaitable<void> AnswerQuery(std::shared_ptr<Stream> socket, sockaddr_in asker,
                                  std::string query, rpc::Gate::Client gate);

asio::awaitable<void> RelayDnsConnection(kj::AutoCloseFd connection, rpc::Gate::Client gate);

}  // namespace splox::gateway

// From the URL that compute_download gave to its artifact.
#pragma once

#include "gateway/http/exchange.h"
#include "rpc/gateway.capnp.h"

namespace splox::gateway {

// Answers with the file, or with 404 if none has that token. The name in the URL is only for
// people.
asio::awaitable<void> AnswerDownload(Exchange& exchange, rpc::Ports::Client ports,
                                     std::string token);

}  // namespace splox::gateway

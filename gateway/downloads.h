// Serves an artifact at the URL that the tool compute_download returned.
#pragma once

#include "gateway/http/exchange.h"
#include "rpc/gateway.capnp.h"

namespace splox::gateway {

// Answers with the file, or with 404 if no artifact has that token. The file name in the URL is
// only for people to read.
asio::awaitable<void> AnswerDownload(Exchange& exchange, rpc::Ports::Client ports,
                                     std::string token);

}  // namespace splox::gateway

// Serves /healthz and /metrics.
#pragma once

#include "gateway/http/server.h"
#include "gateway/keys.h"

namespace splox::gateway {

// The request needs no key, and the answer says only whether the node takes new work.
asio::awaitable<void> AnswerHealth(Exchange& exchange, Key& any);

// Answers with the metrics that the key may see, in Prometheus's text format.
asio::awaitable<void> AnswerMetrics(Exchange& exchange, Key& key, const HttpServer& server);

}  // namespace splox::gateway

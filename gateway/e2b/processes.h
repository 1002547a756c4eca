// Serves E2B's commands and terminals. The gateway holds each process, so a process outlives the
// stream that started it.
#pragma once

#include "gateway/e2b/connect.h"

namespace splox::gateway::e2b {

asio::awaitable<Json> AnswerProcessCall(ConnectCall& call);

}  // namespace splox::gateway::e2b

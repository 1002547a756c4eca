// Serves E2B's calls that list, move, remove and watch files.
#pragma once

#include "gateway/e2b/connect.h"

namespace splox::gateway::e2b {

asio::awaitable<Json> AnswerFileCall(ConnectCall& call);

}  // namespace splox::gateway::e2b

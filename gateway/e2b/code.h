// Serves E2B's runCode and its contexts. Each context is a process that runs
// toolhost/python/splox_kernel.py, and the lines that it writes become the response.
#pragma once

#include "gateway/e2b/sandboxes.h"

namespace splox::gateway::e2b {

asio::awaitable<void> AnswerCode(Exchange& exchange, SandboxPtr box);

}  // namespace splox::gateway::e2b

// Serves E2B's GET and POST /files. The bytes are streamed, so only the sandbox's disk limits a
// file's size.
#pragma once

#include "gateway/e2b/sandboxes.h"

namespace splox::gateway::e2b {

asio::awaitable<void> Download(Exchange& exchange, SandboxPtr box);
asio::awaitable<void> Upload(Exchange& exchange, SandboxPtr box);

}  // namespace splox::gateway::e2b

// Turns E2B's network options into the node's rules.
#pragma once

#include "gateway/e2b/sandboxes.h"

namespace splox::gateway::e2b {

// Converts a request's "allowOut", "denyOut" and "allow_internet_access" to the form that the
// sandbox's note stores. Refuses options that the node's rules cannot express.
Json ReadNetwork(const Json& network, const Json& internet);

// Gives the sandbox the rules in its note. If the note does not say, `by_default` decides whether
// the sandbox reaches the internet, but a tenant that is not granted the internet does not get it.
asio::awaitable<void> ApplyNetwork(SandboxPtr box, bool by_default);

}  // namespace splox::gateway::e2b

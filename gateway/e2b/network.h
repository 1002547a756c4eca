// Turns E2B's network options into the node's rules.
#pragma once

#include "gateway/e2b/sandboxes.h"

namespace splox::gateway::e2b {

// From a request's "allowOut" and "denyOut", and its "allow_internet_access", as the note keeps it.
// Refuses what the node's rules cannot say.
Json ReadNetwork(const Json& network, const Json& internet);

// Gives the sandbox the rules of its note. If that says nothing, `by_default` decides, and a
// tenant without the grant gets none.
asio::awaitable<void> ApplyNetwork(BoxPtr box, bool by_default);

}  // namespace splox::gateway::e2b

// Makes the calls of a reply, and stores their results.
#pragma once

#include "loop/run_state.h"

namespace splox::loop {

// They run in order: a model that writes a file and then tests it means the one before the other.
// Only sub-agents that stand side by side work at the same time. `refusals` is from Toolbox::Admit.
asio::awaitable<void> MakeCalls(RunState& state, const std::vector<Call>& calls,
                                const std::vector<std::optional<ToolResult>>& refusals);

}  // namespace splox::loop

// Runs the tool calls in a model's reply, and stores their results.
#pragma once

#include "loop/run_state.h"

namespace splox::loop {

// The calls run in order, because a model that writes a file and then tests it relies on that
// order. Only adjacent calls to sub-agents run at the same time. `refusals` comes from
// Toolbox::Admit.
asio::awaitable<void> MakeCalls(RunState& state, const std::vector<Call>& calls,
                                const std::vector<std::optional<ToolResult>>& refusals);

}  // namespace splox::loop

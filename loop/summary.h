// Has the agent's model summarise the start of the window. A log that is too long for one request
// is read in pieces, each together with the summary of the pieces before it.
#pragma once

#include "loop/error_verdict.h"
#include "loop/run_state.h"

namespace splox::loop {

// In the tokens of EstimateTokens.
struct SummarySizes {
  uint64_t piece = 0;  // How much of the log one request holds.
  uint64_t summary = 0;
  uint64_t user_words = 0;
};

// Replaces the first `cut` messages with their summary and the user's own words. If the model
// answers but writes no usable summary, an excerpt of the log stands in for it. `progress` is told
// of failed requests, and fills in `verdict`. Throws if the provider is down or errors.on steps in.
asio::awaitable<void> Summarize(RunState& state, Progress& progress, ErrorVerdict& verdict,
                                size_t cut, SummarySizes sizes);

}  // namespace splox::loop

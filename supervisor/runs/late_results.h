// Tells a run's model the results of the commands that outlasted their calls.
#pragma once

#include "supervisor/runs/run.h"

namespace splox {

// Returns the messages for the model. If `waits` is set and no result is ready, it first waits for
// one or for a sent message, for at most the node's operation_wait. Call it only inside Run::Tie.
Task<std::vector<std::string>> CollectLateResults(Run& run, bool waits);

}  // namespace splox

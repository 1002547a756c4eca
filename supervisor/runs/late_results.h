// Tells a run's model how the commands ended that outlasted their calls.
#pragma once

#include "supervisor/runs/run.h"

namespace splox {

// The messages for the model. If `waits`, and none is ready, it first waits for one for up to the
// node's operation_wait. Use it in work that is tied to the run.
Task<std::vector<std::string>> CollectLateResults(Run& run, bool waits);

}  // namespace splox

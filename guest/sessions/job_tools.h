// The worker's side of the tools that start and control jobs (see job.h).
#pragma once

#include "guest/sessions/registry.h"

namespace splox::jail {

// Runs compute_exec with `background`.
ToolAnswer StartJob(Call& call);

// Enters the calling worker in the registry as the next job.
Session RegisterAsJob(Call& call);

// Runs compute_job.
ToolAnswer CallJob(Call& call);

}  // namespace splox::jail

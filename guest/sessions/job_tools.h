#pragma once

#include "guest/sessions/registry.h"

namespace splox::jail {

// compute_exec with `background`.
ToolAnswer StartJob(Call& call);

// Enters the calling worker in the registry as the next job.
Session RegisterAsJob(Call& call);

// compute_job.
ToolAnswer CallJob(Call& call);

}  // namespace splox::jail

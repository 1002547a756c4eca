#pragma once

#include "jail/tools/call.h"

namespace splox::jail {

// compute_exec with `background`.
ToolAnswer StartJob(Call& call);

// compute_job.
ToolAnswer CallJob(Call& call);

}  // namespace splox::jail

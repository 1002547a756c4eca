// Taking a run's disk and chat back to one of its steps. The chat goes on from a new run that has
// copies of the steps up to that one, so no record changes, and any rewind can be undone.
#pragma once

#include "supervisor/checkpoints/checkpoints.h"
#include "supervisor/api/node.h"

namespace splox {

struct Rewound {
  std::string run;
  uint64_t step;
  std::string checkpoint;  // Of the disk as it was. Empty for a fork.
};

// Fails if it is gone.
SandboxPtr SandboxOfSteps(Node& node, const RunRecord& run);

// In place, or into a new sandbox called `fork`.
Task<Rewound> Rewind(Node& node, std::string run, uint64_t step, std::string fork);

// Back to where the disk and the chat stood before the rewind that made `run`.
Task<Rewound> UndoRewind(Node& node, std::string run);

}  // namespace splox

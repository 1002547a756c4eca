// Taking a run's disk and chat back to one of its steps. The chat goes on from a new run that has
// copies of the steps up to that one, so no record changes, and any rewind can be undone.
#pragma once

#include "supervisor/checkpoints/checkpoints.h"
#include "supervisor/runs/runs.h"

namespace splox {

struct Rewound {
  std::string run;
  uint64_t step;
  std::string checkpoint;  // Of the disk as it was. Empty for a fork.
};

class Rewinder {
 public:
  struct Parts {
    Store& store;
    NodeEvents& events;
    DiskStore& disks;
    Sandboxes& sandboxes;
    Checkpoints& checkpoints;
    Runs& runs;
  };

  explicit Rewinder(const Parts& parts) : parts_(parts) {}

  // Fails if it is gone.
  SandboxPtr SandboxOfSteps(const RunRecord& run);

  // In place, or into a new sandbox called `fork`.
  Task<Rewound> Rewind(std::string run, uint64_t step, std::string fork);

  // Back to where the disk and the chat stood before the rewind that made `run`.
  Task<Rewound> Undo(std::string run);

 private:
  const Parts parts_;
};

}  // namespace splox

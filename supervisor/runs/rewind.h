// Takes a run's disk and chat back to one of its steps. The chat goes on from a new run, which has
// copies of the steps up to that one. No existing record changes, so any rewind can be undone.
#pragma once

#include "supervisor/checkpoints/checkpoints.h"
#include "supervisor/runs/runs.h"

namespace splox {

struct Rewound {
  std::string run;
  uint64_t step;
  std::string checkpoint;  // The checkpoint of the disk before the rewind. A fork has none.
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

  // Returns the sandbox that holds the run's checkpoints. Fails if that sandbox is gone.
  SandboxPtr SandboxOfSteps(const RunRecord& run);

  // Rewinds the run's own sandbox, or makes a new sandbox if `fork` names one.
  Task<Rewound> Rewind(std::string run, uint64_t step, std::string fork);

  // Returns the disk and the chat to where they stood before the rewind that made `run`.
  Task<Rewound> Undo(std::string run);

  // Takes the chat of `of_chat` back to before its last turn, and the disk too if that turn has a
  // checkpoint. Otherwise the result has no `checkpoint`.
  Task<Rewound> UndoTurn(RunRecord of_chat);

 private:
  const Parts parts_;
};

}  // namespace splox

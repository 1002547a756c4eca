// Calls that a hook has parked with t.Ask, until an operator decides.
#pragma once

#include <optional>

#include "supervisor/runs/run.h"

namespace splox {

struct Approval {
  struct Decision {
    bool approved;
    std::string reason;
  };

  std::string id;
  std::string tool;
  std::string arguments;
  std::string reason;
  kj::Own<kj::PromiseFulfiller<Decision>> decided;
};

// Waits for as long as it takes, listed in the run and those above it. Returns the refusal, if any.
Task<std::optional<ToolResult>> AwaitApproval(Run& run, std::string tool, std::string arguments,
                                              std::string reason);

// With an empty id, the only one. Fails if there is none.
Approval& FindApproval(Run& run, const std::string& id);

}  // namespace splox

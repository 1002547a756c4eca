// Holds back a tool call for which a hook returned t.Ask, until an operator approves or denies it.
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

// Waits for the decision without a time limit. Meanwhile the approval is listed in the run and in
// every run above it. Returns the error for the caller if the call was denied.
Task<std::optional<ToolResult>> AwaitApproval(Run& run, std::string tool, std::string arguments,
                                              std::string reason);

// Returns the undecided approval with that `id`, or with an empty `id` the only undecided one.
// Otherwise it fails, and names the approvals that the run waits for.
Approval& FindApproval(const std::list<Approval*>& approvals, const std::string& run_id,
                       const std::string& id);
inline Approval& FindApproval(Run& run, const std::string& id) {
  return FindApproval(run.approvals(), run.id(), id);
}

}  // namespace splox

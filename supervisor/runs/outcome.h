// How a run ended, and what follows from that for its caller and for resuming it.
#pragma once

#include <string>

#include "supervisor/store/store.h"
#include "toolhost/tool.h"

namespace splox {

// `run.finished` in rpc/node.capnp lists the statuses and the kinds of error.
struct RunOutcome {
  std::string status;
  std::string text;
  std::string error;
  std::string error_kind;
};

// Returns the tool result that the caller of `agent` gets for a run with that outcome.
ToolResult ResultOfChild(const RunOutcome& outcome, const std::string& agent);

// Fails with the reason unless the run can be resumed. `last_of_chat` is the id of the newest run
// in the same chat, and `sandbox_name` names the sandbox in which it is to go on. `has_more_rounds`
// says that the run is given a new limit on its iterations.
void RequireResumable(const RunRecord& record, const std::string& sandbox_name,
                      const std::string& last_of_chat, bool has_more_rounds = false);

}  // namespace splox

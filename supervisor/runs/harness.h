// Questions to a run's harness, which its tool host answers. Use them in work tied to the run.
#pragma once

#include "supervisor/runs/run.h"

namespace splox {

// Returns the value of the tool host's reply as JSON, with secrets redacted in an agent's run.
// Fails if the reply is an error.
Task<std::string> AskHarness(Run& run, std::string request);

// Checks and encodes the request for an agent's declaration. `overrides` is as in a RunRequest, and
// `asked` as in Run.agent.
std::string AgentRequest(const std::string& program, const std::string& name,
                         const std::string& overrides, const std::string& asked = "");

}  // namespace splox

// Agents that code in a sandbox calls. See docs/internals/protocols.md.
#pragma once

#include "supervisor/tools/requests/requests.h"

namespace splox {

// What came with such a call: the agent, and those below it. Their runs share it.
struct CodeAgents {
  // What a tool host would answer when asked for that agent.
  std::string Declaration(const std::string& name) const;

  std::string program;  // Whose hooks their runs have. Empty for only the root's.
  std::map<std::string, std::string> specs;      // By name.
  std::map<std::string, std::string> methods;    // By source: the text of a list of tools.
  std::function<void(const std::string&)> tell;  // Sends JSON to the code, for as long as it waits.
};

// In place of a program's name, in the request of a run that code started.
inline constexpr std::string_view kCodeProgram = "<code>";

// Fails in the same words for a run of another sandbox as for one that does not exist.
RunRecord RunOfCallersSandbox(const Request& request, const std::string& id);

Task<std::string> CallAgentFromCode(Request request);

// The methods of an AgentRun.
Task<std::string> TellRunState(Request request);
Task<std::string> AwaitRunForCode(Request request);
Task<std::string> CancelRunForCode(Request request);
Task<std::string> TellRunMessages(Request request);

// tasks() of tools.agents.
Task<std::string> ShowTasks(Request request);

}  // namespace splox

// Agents that code in a sandbox declares and calls, in place of those of a program. See
// docs/internals/protocols.md.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace splox {

// The declarations that came with such a call: the agent and its sub-agents. All of their runs
// share this object.
struct CodeAgents {
  // What a tool host would answer when asked for that agent.
  std::string Declaration(const std::string& name) const;

  // The program whose hooks these runs use. If it is empty, they use only the harness's root hooks.
  std::string program;
  std::map<std::string, std::string> specs;      // By name.
  std::map<std::string, std::string> methods;    // By source: the text of a list of tools.
  std::function<void(const std::string&)> tell;  // Sends JSON to the code, for as long as it waits.
};

// The request of a run that code started has this in place of a program's name.
inline constexpr std::string_view kCodeProgram = "<code>";

}  // namespace splox

// Agents that code in a sandbox declares and calls, in place of those of a program. See
// docs/internals/protocols.md.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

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

}  // namespace splox

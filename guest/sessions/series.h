#pragma once

#include <string>

#include "base/text.h"
#include "guest/sessions/registry.h"

namespace splox::jail {

// How much input may wait for a job or a terminal that does not read it.
inline constexpr size_t kMostPendingInput = 16 << 20;

// The start of a script, by which a list tells one session from another.
inline std::string_view ShownCommand(std::string_view script) {
  return WithoutCutEnd(script.substr(0, 200));
}

// Sessions that the node numbers, as in "job-482113" and "job-482114". The first number is random,
// so that a name from before a stop of the sandbox does not reach a new session. Each answers the
// action "describe" with its state, in which `exit_code` is null until it has ended, and exits on
// "forget".
struct Series {
  // None if `name` is not that of a session of this series.
  Fd Connect(const std::string& name) const;

  // What each session answers to `action`, unless that is null, oldest first.
  Result AskAll(Call& call, const char* action) const;

  // Lets those that have ended go, except the latest. Never call it from a session: two that asked
  // each other would wait for ever.
  void ForgetOld(Call& call) const;

  std::string NextName(const Registry& registry) const;

  // Starts the next session, and has it answer the call.
  ToolAnswer Start(Call& call, void (*serve)(Session&)) const;

  std::string_view prefix;
  const char* name_key;    // In a session's state.
  const char* action_key;  // Among a call's arguments.
  size_t ended_kept;       // Each still costs a process.
};

}  // namespace splox::jail

// Names, lists and retires the sessions that the node numbers, which are jobs and terminals.
#pragma once

#include <string>

#include "base/text.h"
#include "guest/sessions/registry.h"

namespace splox::jail {

// How much input may wait for a job or a terminal that does not read it.
inline constexpr size_t kMostPendingInput = 16 << 20;

// The start of a script, which listings show so that sessions can be told apart.
inline std::string_view ShownCommand(std::string_view script) {
  return WithoutCutEnd(script.substr(0, 200));
}

// Sessions with consecutive numbers, as in "job-482113" and "job-482114". The first number is
// random, so that a name from before a stop of the sandbox does not reach a new session. Each
// session answers the action "describe" with its state, in which `exit_code` is null until it has
// ended, and exits on the action "forget".
struct Series {
  // The result holds no descriptor if `name` is not a session of this series.
  Fd Connect(const std::string& name) const;

  // Each session's answer to `action`, oldest first. Null answers are left out.
  Result AskAll(Call& call, const char* action) const;

  // Has the ended sessions exit, except the latest `ended_kept`. Never call it from a session: two
  // sessions that asked each other would wait for ever.
  void ForgetOld(Call& call) const;

  std::string NextName(const Registry& registry) const;

  // Starts the next session, and has it answer the call.
  ToolAnswer Start(Call& call, void (*serve)(Session&)) const;

  std::string_view prefix;
  const char* name_key;    // The key of the name in a session's state.
  const char* action_key;  // The key of the action in a call's arguments.
  size_t ended_kept;       // How many ended sessions are kept. Each still costs a process.
};

}  // namespace splox::jail

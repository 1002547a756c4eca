// Asks a run's hooks, and records what they answered. Use these in work that is tied to the run.
#pragma once

#include "supervisor/runs/run.h"

namespace splox {

// A tool call as hooks/tools.py is told of it.
struct HookedCall {
  std::string id;  // The id that the model gave the call. It is empty for a call from code.
  std::string name;
  std::string arguments;  // JSON.
};

// The time limit of a request for hooks. The tool host itself ends a hook that takes too long, so
// this much longer limit only serves to restart a host that is stuck.
double HookRequestSeconds(const Config& config);

// Returns the request that asks `before` in hooks/tools.py whether the call may run.
std::string EncodeBeforeHookRequest(Run& run, const HookedCall& call);

// Adds the hook.called event for one answer of the tool host, or for a host that gave none.
void RecordHook(Run& run, std::string_view answer);
void RecordHookFailure(Run& run, const std::string& hook, const std::string& error);

// Returns the result as the hook `after` leaves it. Text that the hook returns is meant for a
// model, so code gets the tool's own result instead.
Task<ToolResult> AskAfter(Run& run, HookedCall call, ToolResult result, bool is_for_code,
                          double seconds);

// Implements Run.hook. `points` names the hook points, separated by spaces.
// docs/internals/protocols.md describes the JSON of `asked` and of the reply.
Task<std::string> AskLoopHooks(Run& run, std::string points, std::string asked);

}  // namespace splox

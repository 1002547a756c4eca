// Asks a run's hooks, and records what they answered. Use these in work that is tied to the run.
#pragma once

#include "supervisor/runs/run.h"

namespace splox {

// A tool call as hooks/tools.py is told of it.
struct HookedCall {
  std::string id;  // The model's, or empty.
  std::string name;
  std::string arguments;  // JSON.
};

// The tool host ends a hook that takes too long. This much longer limit restarts a host that
// cannot.
double HookRequestSeconds(const Config& config);

// The request for the hook "before" or "after".
std::string ToolHookRequest(Run& run, const char* hook, const HookedCall& call);

// Adds the hook.called event for one answer of the tool host, or for a host that gave none.
void RecordHook(Run& run, std::string_view answer);
void RecordHookFailure(Run& run, const std::string& hook, const std::string& error);

// The result as `after` leaves it. Text that the hook returns is for a model to read, so code gets
// the result that the tool gave.
Task<ToolResult> AskAfter(Run& run, HookedCall call, ToolResult result, bool is_for_code,
                          double seconds);

// Run.hook: `points` are separated by spaces. docs/internals/protocols.md has the JSON of both.
Task<std::string> AskLoopHooks(Run& run, std::string points, std::string asked);

}  // namespace splox

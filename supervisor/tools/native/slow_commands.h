// A slow command is one that outlasts its call of compute_exec. It goes on as a job, and an agent's
// run expects its result in the inbox.
#pragma once

#include "supervisor/runs/run.h"

namespace splox {

// compute_exec's `cause`, for a result that has this `status`.
std::string CauseOf(std::string_view status, bool succeeded);

// Builds the call's result from what the worker answered when the command became a job.
ToolResult ReportSlowCommand(Run& run, const ToolResult& answer, const Json& arguments);

// If the call shows that a slow command has ended, the run is not told so a second time.
Task<ToolResult> ComputeJob(Run& run, const Json& arguments);

// Makes a resumed run expect again the results that it had not yet received.
void ExpectSlowCommandsAgain(Run& run);

// Kills the slow commands whose results the run has not received. The run may have ended.
Task<void> KillSlowCommands(std::shared_ptr<Run> run);

}  // namespace splox

// The session (see registry.h) that keeps one job, which is a command that runs in the background.
//
// Besides the actions of compute_job and of a Series, it takes two actions from the supervisor.
// Both are about a slow command whose end has not been reported yet to the run that asks. "owed"
// returns the job's state, and "result" waits for its end and returns compute_exec's result. For
// any other job, both return null.
#pragma once

#include "guest/init/capture.h"
#include "guest/sessions/backlog.h"
#include "guest/sessions/deadline.h"
#include "guest/sessions/registry.h"

namespace splox::jail {

// The session's first call is the compute_exec with `background` that starts the command. With
// `restart`, the job is a service (see services.h).
void ServeJob(Session& session);

// A command of compute_exec that is still running when its call has waited long enough.
struct SlowCommand {
  pid_t pid;
  std::string_view script;
  Deadline age;
  std::vector<Fd> outputs;  // Standard output and error.
  std::vector<Capture> captures;
  Backlog backlog;
};

// Runs in the command's worker, since only a parent can learn how a process ends. It first answers
// `request`, which is the `keep_as_job` that came on the socket `supervisor`.
void ServeSlowCommand(Session& session, SlowCommand command, const ToolCall& request,
                      Fd supervisor);

}  // namespace splox::jail

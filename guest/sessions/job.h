// The process that keeps one job. Besides the actions of compute_job and of a Series, it takes two
// from the supervisor, both about a slow command whose ending the asking run has not learnt yet:
// "owed" gives its state, and "result" waits for its end and gives compute_exec's result. Either
// gives null for any other job.
#pragma once

#include "guest/init/capture.h"
#include "guest/sessions/backlog.h"
#include "guest/sessions/deadline.h"
#include "guest/sessions/registry.h"

namespace splox::jail {

// Its first call is the compute_exec with `background` that starts the command.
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
// `request`, the `keep_as_job` that came on `supervisor`.
void ServeSlowCommand(Session& session, SlowCommand command, const ToolCall& request,
                      Fd supervisor);

}  // namespace splox::jail

#pragma once

#include "jail/sessions/registry.h"

namespace splox::jail {

// The process that keeps one job. Its first call is the compute_exec that starts the command; the
// others are compute_job's, whose actions here include "describe" and "forget".
void ServeJob(Session& session);

}  // namespace splox::jail

// The keeper is a child of pid 1 that runs a command on sudo's streams, and kills the command if
// sudo dies. So the command lives as long as sudo does, whatever becomes of the run or the
// supervisor.
#pragma once

#include "guest/tools/call.h"

namespace splox::jail {

// Starts the keeper for a command that sudo was granted. The arguments are those of compute_exec,
// plus "rendezvous", "terminal" and "umask".
ToolAnswer StartSudoKeeper(Call& call);

}  // namespace splox::jail

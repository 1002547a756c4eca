#pragma once

#include "guest/tools/call.h"

namespace splox::jail {

// Starts the keeper of a command that sudo was granted. That is a child of pid 1 which runs the
// command on sudo's streams, and kills it if sudo dies. So the command lives as long as sudo does,
// whatever becomes of the run or the supervisor. The arguments are those of compute_exec, with
// "rendezvous", "terminal" and "umask".
ToolAnswer StartSudoKeeper(Call& call);

}  // namespace splox::jail

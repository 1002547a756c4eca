// Other ways to run `true` on this machine. Each throws if its program is missing or fails.
#pragma once

#include "supervisor/cli/bench/rows.h"

namespace splox::cli::bench {

// From the spawn to the exit status, with the output on pipes.
Probe WholeProcess(std::vector<std::string> argv, std::vector<std::string> env);

Probe BareSpawn(Rig& rig);
Probe Bubblewrap(Rig& rig);
Probe RuncRun(Rig& rig);
Probe RuncExec(Rig& rig);
Probe RunscRun(Rig& rig);
Probe RunscExec(Rig& rig);

}  // namespace splox::cli::bench

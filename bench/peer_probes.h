// Probes that time the *peers*: other ways to do the same work on this machine. Each throws if its
// program is missing or fails.
#pragma once

#include "bench/rows.h"

namespace splox::bench {

// Times a program from its spawn to its exit status, with its output on pipes.
Probe WholeProcess(std::vector<std::string> argv, std::vector<std::string> env);

Probe BareSpawn(Rig& rig);
Probe BareTrue(Rig& rig);
Probe Bubblewrap(Rig& rig);
Probe RuncRun(Rig& rig);
Probe RuncExec(Rig& rig);
Probe RunscRun(Rig& rig);
Probe RunscExec(Rig& rig);
Probe HostRipgrep(Rig& rig);

// The directory of 50,000 files that searches go through. The last of each thousand has "needle".
std::string SourceTree(Rig& rig);

}  // namespace splox::bench

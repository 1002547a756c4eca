// The launcher's step that creates the sandbox's cgroups.
#pragma once

#include "base/errors.h"
#include "jail/protocol/launch.pb.h"

namespace splox::jail {

// Creates the sandbox's cgroups with their limits. On v1 the caller joins them, for its child to
// inherit. On v2 the result is the cgroup to clone into. Both ways avoid moving a process by pid,
// which waits for an RCU grace period.
Fd CreateCgroups(const LaunchSpec& spec);

}  // namespace splox::jail

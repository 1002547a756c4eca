// The sandbox's /sys, from which programs learn how many processors and how much memory they have.
#pragma once

#include "base/errors.h"
#include "jail/protocol/launch.pb.h"

namespace splox::jail {

// Mounts a /sys that has only the processors, the size of huge pages and the sandbox's own cgroup.
// Those are read-only. The result is the mount of /sys itself, for the caller to make read-only.
Fd MountSys(int root, const LaunchSpec& spec);

}  // namespace splox::jail

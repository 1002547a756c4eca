// Pid 1 of a sandbox.
#pragma once

#include "jail/protocol/frames.pb.h"
#include "jail/setup/launcher.h"

namespace splox::jail {

// Forks workers and reaps orphans. It does nothing that could block or make its memory grow.
[[noreturn]] void RunInit(InitDescriptors descriptors, Facts facts);

}  // namespace splox::jail

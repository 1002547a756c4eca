#pragma once

#include "jail/protocol/frames.pb.h"
#include "jail/setup/launcher.h"

namespace splox::jail {

// Pid 1. It forks workers and reaps orphans, and does nothing that could block or grow.
[[noreturn]] void RunInit(InitDescriptors descriptors, Facts facts);

}  // namespace splox::jail

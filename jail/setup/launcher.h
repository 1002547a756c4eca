#pragma once

#include "base/check.h"
#include "jail/protocol/frames.pb.h"
#include "jail/protocol/launch.pb.h"

namespace splox::jail {

struct InitDescriptors {
  int supervisor;
  Fd listener;  // Bound. None for an ephemeral sandbox.
  Fd first_worker;
};

// What pid 1 does once the sandbox is built. It never returns.
using InitMain = void (*)(InitDescriptors descriptors, Facts facts);

// Builds the sandbox. The launcher returns; its child becomes pid 1 and does not. In either, a step
// that fails throws an exception that names it.
void Launch(const LaunchSpec& spec, int control, Fd first_worker, Fd disk, InitMain run_init);

}  // namespace splox::jail

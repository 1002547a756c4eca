// The launcher: the process that builds one sandbox, and whose child becomes the sandbox's pid 1.
#pragma once

#include "base/errors.h"
#include "jail/protocol/frames.pb.h"
#include "jail/protocol/launch.pb.h"

namespace splox::jail {

struct InitDescriptors {
  int supervisor;
  Fd listener;  // A bound socket for later supervisors. An ephemeral sandbox has none.
  Fd first_worker;
  Fd set_id_calls;  // The filter's listener, if the spec has `judges_set_id`.
};

// What pid 1 does once the sandbox is built. It never returns.
using InitMain = void (*)(InitDescriptors descriptors, Facts facts);

// Builds the sandbox. The call returns in the launcher, but not in its child, which becomes pid 1.
// In either process, a step that fails throws an exception that names the step.
void Launch(const LaunchSpec& spec, int control, Fd first_worker, Fd disk, InitMain run_init);

}  // namespace splox::jail

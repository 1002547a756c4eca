#pragma once

#include "jail/check.h"
#include "jail/launch.pb.h"

namespace splox::jail {

// Builds the sandbox. The launcher returns; its child becomes pid 1 and does not. In either, a step
// that fails throws an exception that names it.
void Launch(const LaunchSpec& spec, int control, Fd first_worker, Fd disk);

}  // namespace splox::jail

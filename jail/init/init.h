#pragma once

#include "jail/check.h"
#include "jail/frames.pb.h"

namespace splox::jail {

struct InitDescriptors {
  int supervisor;
  Fd listener;  // Bound. None for an ephemeral sandbox.
  Fd first_worker;
  Fd oom_score;
};

// Pid 1. It forks workers and reaps orphans, and does nothing that could block or grow.
[[noreturn]] void RunInit(InitDescriptors descriptors, Facts facts);

}  // namespace splox::jail

// Measures whether a command is as quick among many named sandboxes as in a node's only sandbox.
#pragma once

#include "bench/rows.h"

namespace splox::bench {

Finding ExecAtScale(Rig& rig, LoadSize size);

}  // namespace splox::bench

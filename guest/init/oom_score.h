// The order in which the kernel kills a sandbox's processes when its memory is used up.
#pragma once

namespace splox::jail {

// Pid 1 must be the last to die, but the kernel must be able to kill it, whatever protection the
// node itself has.
void SetOomScoreOfInit();

// Call it in a new child of pid 1. The child, and all that it starts, are then killed before pid 1.
void RaiseOomScoreAboveInit();

}  // namespace splox::jail

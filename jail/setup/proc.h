// What is done through the sandbox's fresh /proc, and then to it.
#pragma once

#include "base/check.h"

namespace splox::jail {

// For writing, which a process that is not dumpable cannot open it for.
Fd OpenOwnOomScore();

void SetNamespacedSysctls();

// Hides the entries that tell of the host, and makes those that control it read-only.
void MaskProc();

}  // namespace splox::jail

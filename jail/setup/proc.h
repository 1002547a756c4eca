// What is done through the sandbox's fresh /proc, and then to it.
#pragma once

namespace splox::jail {

void SetNamespacedSysctls();

// Hides the entries that tell of the host, and makes those that control it read-only.
void MaskProc();

}  // namespace splox::jail

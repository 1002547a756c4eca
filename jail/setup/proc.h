// Sets the sandbox's sysctls through its new /proc, and then masks parts of that /proc.
#pragma once

#include "jail/protocol/launch.pb.h"

namespace splox::jail {

void SetNamespacedSysctls(const LaunchSpec& spec);

// Hides the entries that reveal facts about the host, and makes those that control the host
// read-only.
void MaskProc();

}  // namespace splox::jail

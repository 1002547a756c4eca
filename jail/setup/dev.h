// The launcher's step that builds the sandbox's /dev.
#pragma once

#include "jail/protocol/launch.pb.h"

namespace splox::jail {

// This file exists if the sandbox's disk has been started before, under whatever name.
inline constexpr char kRestartMark[] = "/dev/.restarted";

// Gives `root` a /dev with the harmless devices, its own terminals and shared memory.
void MountDev(int root, const LaunchSpec& spec, bool restarted);

}  // namespace splox::jail

// The launcher's step that builds the sandbox's /dev.
#pragma once

#include <cstdint>

namespace splox::jail {

// This file exists if the sandbox's disk has been started before, under whatever name.
inline constexpr char kRestartMark[] = "/dev/.restarted";

// Gives `root` a /dev with the harmless devices, its own terminals and shared memory. Only the
// host's root can make devices, so other users set `borrow`, which bind-mounts the host's.
void MountDev(int root, uint64_t shm_bytes, bool borrow, bool restarted);

}  // namespace splox::jail

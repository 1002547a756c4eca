#pragma once

#include <cstdint>

namespace splox::jail {

// Gives `root` a /dev with the harmless devices, its own terminals and shared memory.
void MountDev(int root, uint64_t shm_bytes);

}  // namespace splox::jail

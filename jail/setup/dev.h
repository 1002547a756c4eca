#pragma once

#include <cstdint>

namespace splox::jail {

// Gives `root` a /dev with the harmless devices, its own terminals and shared memory. Only
// the host's root can make devices; others `borrow` the host's.
void MountDev(int root, uint64_t shm_bytes, bool borrow);

}  // namespace splox::jail

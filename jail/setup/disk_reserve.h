// Keeps a full disk mountable. Mounting an overlay makes files on the disk, so a disk that its
// sandbox has filled could not be mounted again, not even to delete something. Each disk therefore
// holds a few inodes and blocks back, in disk/reserve/ of the stage (see root.h), which the sandbox
// cannot see.
#pragma once

#include <cstdint>

namespace splox::jail {

// Before the overlays are mounted: gives the reserve up if the disk is nearly full.
void ReleaseReserveIfFull();

// After the last mount: takes as much of the reserve as is missing and fits.
void HoldReserve(uint64_t disk_bytes);

}  // namespace splox::jail

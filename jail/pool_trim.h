// Returns to the host the space that has been freed in the disk pool.
//
// Mounted with `discard`, XFS would do that itself, but all at once, and every disk in the pool
// waits meanwhile. The host pays for each of its extents, so the 40,000 scattered blocks of a
// database could take minutes. Here they go a few at a time, with rests for the other disks.
#pragma once

#include <chrono>
#include <cstdint>

namespace splox::jail {

// The pool's image, in the node's disks/.
inline constexpr char kPoolFile[] = "pool.xfs";

// Gives back the pieces of at least `least_bytes`, largest first, and returns how many of their
// bytes were left when `patience` ran out. `mounted` is a directory in the pool, and `image` the
// pool's file on the host.
uint64_t TrimPool(int mounted, int image, std::chrono::milliseconds patience, uint64_t least_bytes);

// Gives back all of them whenever the pool has changed.
[[noreturn]] void KeepPoolTrimmed(int mounted, int image);

}  // namespace splox::jail

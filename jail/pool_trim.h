// Returns freed space from the disk pool to the host. The disk pool is the XFS image that holds the
// sandboxes' disks if the host's file system has no reflinks.
//
// If the pool were mounted with `discard`, XFS would do this itself, but all at once, and every
// disk in the pool would wait meanwhile. Freeing takes the host time for each extent, so the 40,000
// scattered blocks of a database could take minutes. This code frees a few extents at a time, and
// pauses in between for the other disks.
#pragma once

#include <chrono>
#include <cstdint>

namespace splox::jail {

// The pool's image, in the node's disks/.
inline constexpr char kPoolFile[] = "pool.xfs";

// Returns the free pieces of at least `least_bytes` to the host, largest first. The result is how
// many of their bytes were left when `timeout` passed. `mounted` is a directory in the pool, and
// `image` is the pool's file on the host.
uint64_t TrimPool(int mounted, int image, std::chrono::milliseconds timeout, uint64_t least_bytes);

// Trims all free pieces whenever the pool has changed.
[[noreturn]] void KeepPoolTrimmed(int mounted, int image);

}  // namespace splox::jail

// Makes a disk's image contiguous again.
//
// A clone takes time for each extent, and a database that writes at random leaves two extents for
// each write. Rewriting a region costs about as much as a few clones of it and takes new space, so
// it is done only where it will soon have paid off.
#pragma once

#include <cstdint>
#include <functional>

namespace splox::images {

// Tracks how fragmented one disk was at its earlier copies. Call Compact before each copy.
class Compaction {
 public:
  // The image may be in use: a region is replaced only if it still has the same content.
  // `directory` must be on the image's file system. The work ends early once `has_room` returns
  // false for the bytes that it needs.
  void Compact(int image, int directory, const std::function<bool(uint64_t)>& has_room);

 private:
  uint64_t breaks_left_ = 0;  // The breaks between extents after the last call.
  uint32_t slow_copies_ = 0;  // How many copies in a row were slow.
  // The disk was compacted, and has fragmented again before every copy since.
  bool is_busy_ = false;
};

}  // namespace splox::images

#pragma once

#include "images/unpack/decoder.h"
#include "images/unpack/draft.h"

namespace splox::images {

enum class Ending {
  kMarked,    // Without its end marker, the archive counts as cut short.
  kDigested,  // Its digest will tell. Some tools leave out the marker, and the padding before it.
};

// Applies a tar archive, with its whiteouts, and reads the stream to its end. Devices and extended
// attributes are left out.
void Extract(Decoder& stream, Ending ending, Draft& draft);

}  // namespace splox::images

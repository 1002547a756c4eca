// Extracts tar archives: the layers of an image, and the parts and members of a sandbox's archive.
#pragma once

#include "images/unpack/draft.h"
#include "images/unpack/tar_reader.h"

namespace splox::images {

// Applies an image's archive, with its whiteouts, and reads the stream to its end. Devices are
// left out.
void Extract(Decoder& stream, Ending ending, Draft& draft);

// Extracts an ordinary archive into `directory`, which is empty for the root.
void ExtractBelow(TarReader& tar, const std::string& directory, Draft& draft,
                  Draft::Adjust adjust = nullptr);

// These read the next part or member of an archive that a Packer wrote. ExtractPart returns a
// digest of all that it has applied.
std::string ExtractPart(TarReader& tar, const std::string& name, Draft& draft);
void SkipPart(TarReader& tar, const std::string& name, uint64_t most_bytes);
void ExtractMember(TarReader& tar, const std::string& name, int file, uint64_t most_bytes);

}  // namespace splox::images

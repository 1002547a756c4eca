// Encodes image files for a model.
#pragma once

#include "base/image_type.h"
#include "guest/tools/call.h"
#include "guest/tools/files/regular_file.h"

namespace splox::jail {

// As in "(image/png, 1234 bytes)".
std::string ImageFacts(const RegularFile& file, const char* media_type);

// The `images` of a result. Fails if the file is too large for a model.
Result EncodeImage(const RegularFile& file, const char* media_type);

}  // namespace splox::jail

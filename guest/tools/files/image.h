// Recognises image files, and encodes them for a model.
#pragma once

#include "guest/tools/call.h"
#include "guest/tools/files/regular_file.h"

namespace splox::jail {

// Null unless the first bytes of a file are those of a PNG, JPEG, GIF or WebP image.
const char* ImageType(std::string_view head);

// As in "(image/png, 1234 bytes)".
std::string ImageFacts(const RegularFile& file, const char* media_type);

// The `images` of a result. Fails if the file is too large for a model.
Result EncodeImage(const RegularFile& file, const char* media_type);

}  // namespace splox::jail

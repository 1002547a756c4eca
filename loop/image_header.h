// Reads an image's type and size from its header, without decoding it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace splox::loop {

struct ImageHeader {
  std::string_view media_type;
  uint32_t width = 0;
  uint32_t height = 0;
  std::string_view exif;  // A JPEG's whole Exif segment, which says which way is up.
};

// Empty unless the bytes are a PNG, JPEG, GIF or WebP file that has pixels and is not cut short.
std::optional<ImageHeader> ReadImageHeader(std::string_view bytes);

}  // namespace splox::loop

// Recognises the kinds of image that models take.
#pragma once

#include <algorithm>
#include <string_view>

namespace splox {

// Null unless the first bytes of a file are those of a PNG, JPEG, GIF or WebP image.
inline const char* ImageType(std::string_view head) {
  static constexpr struct {
    size_t offset;
    std::string_view magic;
    const char* media_type;
  } kFormats[] = {
      {0, "\x89PNG\r\n\x1a\n", "image/png"},
      {0, "\xff\xd8\xff", "image/jpeg"},
      {0, "GIF87a", "image/gif"},
      {0, "GIF89a", "image/gif"},
      {8, "WEBPVP8", "image/webp"},
  };
  for (const auto& [offset, magic, media_type] : kFormats) {
    if (head.substr(std::min(offset, head.size())).starts_with(magic)) return media_type;
  }
  return nullptr;
}

}  // namespace splox

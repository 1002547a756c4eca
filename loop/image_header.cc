#include "loop/image_header.h"

namespace splox::loop {
namespace {

// In both, bytes past the end read as zero.
uint32_t BigEndianAt(std::string_view bytes, size_t at, size_t size) {
  uint32_t number = 0;
  for (size_t i = at; i < at + size; ++i)
    number = number << 8 | (i < bytes.size() ? static_cast<unsigned char>(bytes[i]) : 0U);
  return number;
}

uint32_t LittleEndianAt(std::string_view bytes, size_t at, size_t size) {
  uint32_t number = 0;
  for (size_t i = at + size; i-- > at;) number = number << 8 | BigEndianAt(bytes, i, 1);
  return number;
}

ImageHeader ReadPngHeader(std::string_view bytes) {
  if (bytes.rfind("IEND") == std::string_view::npos) return {};
  return {"image/png", BigEndianAt(bytes, 16, 4), BigEndianAt(bytes, 20, 4)};
}

ImageHeader ReadJpegHeader(std::string_view bytes) {
  ImageHeader header{"image/jpeg"};
  for (size_t at = 2; BigEndianAt(bytes, at, 1) == 0xff;) {
    const uint32_t marker = BigEndianAt(bytes, at + 1, 1);
    const std::string_view segment =
        bytes.substr(at, marker == 0xff ? 1 : 2 + BigEndianAt(bytes, at + 2, 2));
    if (marker == 0xe1 && segment.find("Exif") == 4) header.exif = segment;
    const bool starts_frame = marker >> 4 == 0xc && marker != 0xc4 && marker != 0xcc;
    if (starts_frame) {
      if (bytes.find("\xff\xd9", at) == std::string_view::npos) return {};
      header.height = BigEndianAt(segment, 5, 2);
      header.width = BigEndianAt(segment, 7, 2);
      break;
    }
    at += segment.size();
  }
  return header;
}

ImageHeader ReadWebpHeader(std::string_view bytes) {
  constexpr uint32_t kFourteenBits = 0x3fff;
  if (bytes.size() < 25 || bytes.size() - 8 < LittleEndianAt(bytes, 4, 4)) return {};
  const std::string_view format = bytes.substr(8, 8);
  if (format == "WEBPVP8X")
    return {"image/webp", LittleEndianAt(bytes, 24, 3) + 1, LittleEndianAt(bytes, 27, 3) + 1};
  if (format == "WEBPVP8L") {
    const uint32_t bits = LittleEndianAt(bytes, 21, 4);
    return {"image/webp", (bits & kFourteenBits) + 1, (bits >> 14 & kFourteenBits) + 1};
  }
  if (format != "WEBPVP8 ") return {};
  return {"image/webp", LittleEndianAt(bytes, 26, 2) & kFourteenBits,
          LittleEndianAt(bytes, 28, 2) & kFourteenBits};
}

}  // namespace

std::optional<ImageHeader> ReadImageHeader(std::string_view bytes) {
  ImageHeader header;
  if (bytes.starts_with("\x89PNG\r\n\x1a\n")) header = ReadPngHeader(bytes);
  if (bytes.starts_with("\xff\xd8")) header = ReadJpegHeader(bytes);
  if (bytes.starts_with("RIFF")) header = ReadWebpHeader(bytes);
  if (bytes.starts_with("GIF8"))
    header = {"image/gif", LittleEndianAt(bytes, 6, 2), LittleEndianAt(bytes, 8, 2)};
  if (header.width == 0 || header.height == 0) return std::nullopt;
  return header;
}

}  // namespace splox::loop

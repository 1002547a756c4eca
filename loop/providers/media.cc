#include "loop/providers/media.h"

#include <kj/encoding.h>
#include <strings.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "base/errors.h"

namespace splox::loop {
namespace {

using ExtensionRule = std::pair<std::string_view, const char*>;

constexpr ExtensionRule kExtensionsOfTypes[] = {
    {"image/png", "png"}, {"image/jpeg", "jpg"}, {"image/webp", "webp"}, {"image/gif", "gif"},
    {"image/svg", "svg"}, {"audio/wav", "wav"},  {"audio/x-wav", "wav"}, {"audio/mpeg", "mp3"},
    {"audio/mp3", "mp3"}, {"audio/ogg", "ogg"},  {"audio/flac", "flac"}, {"video/mp4", "mp4"}};

// Chat Completions does not name the format, and a server may send another than it was asked for.
constexpr ExtensionRule kExtensionsOfSounds[] = {
    {"RIFF", "wav"}, {"ID3", "mp3"}, {"OggS", "ogg"}, {"fLaC", "flac"}};

bool IsOfType(const std::string& media_type, std::string_view start) {
  return strncasecmp(media_type.c_str(), start.data(), start.size()) == 0;
}

bool IsRawSound(const std::string& media_type) {
  return IsOfType(media_type, "audio/pcm") || IsOfType(media_type, "audio/l16");
}

// Each of the joined pieces may end in padding.
std::string DecodePieces(std::string_view base64) {
  std::string bytes;
  while (!base64.empty()) {
    const std::string_view piece =
        base64.substr(0, base64.find_first_not_of('=', base64.find('=')));
    const auto decoded = kj::decodeBase64(kj::arrayPtr(piece.data(), piece.size()));
    if (decoded.hadErrors) Fail("the provider did not send it in base64");
    bytes.append(decoded.asChars().begin(), decoded.size());
    base64.remove_prefix(piece.size());
  }
  return bytes;
}

uint32_t ParameterOfType(const std::string& media_type, std::string_view name, uint32_t otherwise) {
  const size_t at = media_type.find(name);
  if (at == std::string::npos) return otherwise;
  return std::strtoul(media_type.c_str() + at + name.size(), nullptr, 10);
}

std::string LittleEndian(uint32_t number, int bytes) {
  std::string encoded;
  for (; bytes > 0; --bytes, number >>= 8) encoded += static_cast<char>(number);
  return encoded;
}

// The samples have 16 bits, with the low byte first.
std::string WithWavHeader(const std::string& media_type, const std::string& samples) {
  const uint32_t rate = ParameterOfType(media_type, "rate=", 24000);
  const uint32_t channels = ParameterOfType(media_type, "channels=", 1);
  const std::string format = LittleEndian(1, 2) + LittleEndian(channels, 2) +
                             LittleEndian(rate, 4) + LittleEndian(rate * channels * 2, 4) +
                             LittleEndian(channels * 2, 2) + LittleEndian(16, 2);
  const auto chunk = [](const char* name, const std::string& content) {
    return name + LittleEndian(content.size(), 4) + content;
  };
  return chunk("RIFF", "WAVE" + chunk("fmt ", format) + chunk("data", samples));
}

}  // namespace

void AddMedia(std::vector<Media>& media, const std::string& media_type, std::string_view base64) {
  if (base64.empty()) return;
  const auto begun = IsRawSound(media_type)
                         ? std::ranges::find(media, media_type, &Media::media_type)
                         : media.end();
  (begun == media.end() ? media.emplace_back(Media{media_type}) : *begun).data += base64;
}

void AddMediaAt(std::vector<Media>& media, std::string_view url) {
  constexpr std::string_view kScheme = "data:", kEncoding = ";base64,";
  const size_t end = url.find(kEncoding);
  if (url.starts_with(kScheme) && end != std::string_view::npos) {
    const std::string media_type(url.substr(kScheme.size(), end - kScheme.size()));
    AddMedia(media, media_type, url.substr(end + kEncoding.size()));
  } else if (!url.empty()) {
    media.push_back({.url = std::string(url)});
  }
}

MediaFile DecodeMedia(const Media& media) {
  std::string bytes = DecodePieces(media.data);
  for (const auto& [type, extension] : kExtensionsOfTypes) {
    if (IsOfType(media.media_type, type)) return {extension, std::move(bytes)};
  }
  if (!IsRawSound(media.media_type)) return {"bin", std::move(bytes)};
  for (const auto& [start, extension] : kExtensionsOfSounds) {
    if (bytes.starts_with(start)) return {extension, std::move(bytes)};
  }
  return {"wav", WithWavHeader(media.media_type, bytes)};
}

}  // namespace splox::loop

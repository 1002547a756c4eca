// Collects the pictures and sounds in a model's streamed reply, and decodes them into files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "loop/message.h"

namespace splox::loop {

// Sound without a header, as Chat Completions streams it.
inline constexpr char kRawSoundType[] = "audio/pcm;rate=24000";

// Raw sound comes in pieces, which are joined.
void AddMedia(std::vector<Media>& media, const std::string& media_type, std::string_view base64);

// `url` is a data: URL, or the address at which the provider keeps the file.
void AddMediaAt(std::vector<Media>& media, std::string_view url);

struct MediaFile {
  std::string extension;
  std::string bytes;
};

// Raw sound becomes a WAV file. Fails if the data is not base64.
MediaFile DecodeMedia(const Media& media);

}  // namespace splox::loop

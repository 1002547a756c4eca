// Scales an image down. The image comes from a sandbox and this process holds the providers' keys,
// so each image is decoded by a new process that can do nothing but read and write its two files.
#pragma once

#include <string>

#include "rpc/asio_bridge.h"

namespace splox::loop {

// The most that every provider takes. Anthropic allows longer sides only while a request has few
// images, and providers scale larger images down themselves.
inline constexpr uint32_t kLongestImageSide = 2000;
inline constexpr size_t kMostImageFileBytes = 3'750'000;  // In base64, that is 5 MB.

// Returns a PNG or JPEG file within those limits. The result is empty if `bytes` cannot be decoded.
asio::awaitable<std::string> ScaleImage(std::string bytes);

// ScaleImage starts splox-loop with this argument, and main() then calls RunImageScaler.
inline constexpr char kScaleImageArgument[] = "scale-image";
int RunImageScaler();

}  // namespace splox::loop

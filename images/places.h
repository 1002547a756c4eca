// What splox-unpack and the supervisor agree on, besides image.proto.
#pragma once

namespace splox::images {

inline constexpr char kDraftPlace[] = "/mnt/draft";
inline constexpr char kSourcePlace[] = "/mnt/source";
inline constexpr int kMostLayers = 256;
inline constexpr unsigned kLargestConfig = 2 << 20;

// In a sandbox's archive, a file with this extended attribute is a patch. It has the file's new
// size, and its holes stand for the bytes that do not change.
inline constexpr char kPatchAttribute[] = "splox.patch";

// The error of a step that exceeds its `most_bytes`.
inline constexpr char kTooLarge[] = "too large";

}  // namespace splox::images

// The limits on the files that are attached to one message. The CLI checks them before it reads a
// file, and the node checks them again.
#pragma once

#include <cstddef>

namespace splox::rpc {

inline constexpr size_t kMostAttachments = 20;
inline constexpr size_t kMostAttachedBytes = 16 << 20;
inline constexpr char kAttachmentLimits[] =
    "a message takes at most 20 files, of 16 MiB together. Copy larger files with `splox-node cp`, "
    "and name them in the message.";

}  // namespace splox::rpc

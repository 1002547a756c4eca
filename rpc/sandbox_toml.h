// What the CLI and the supervisor both know of a harness's sandbox.toml.
#pragma once

#include <cstddef>

namespace splox::sandbox_toml {

// An error about this file has one line for each mistake: "sandbox.toml:LINE: ..." or
// "sandbox.toml: ...".
inline constexpr char kName[] = "sandbox.toml";

inline constexpr size_t kMostBytes = 64 << 10;
inline constexpr char kUnfit[] =
    "sandbox.toml: it must be a regular file of at most 64 KiB, and not a link.";

}  // namespace splox::sandbox_toml

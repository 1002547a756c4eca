// The lock that keeps a second supervisor, or a restore, out of a state directory.
#pragma once

#include <filesystem>
#include <optional>

#include "base/descriptors.h"

namespace splox {

// Creates the directory if need be, and locks it. Empty if another supervisor holds it.
std::optional<Fd> LockStateDirectory(const std::filesystem::path& state_dir);

}  // namespace splox

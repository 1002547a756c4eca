#pragma once

#include <string>

#include "base/check.h"

namespace splox::jail {

// Attaches `mount` at `target`, resolved as if `root` were the root: the image and a reused disk
// may hold any link. What is missing is created, and belongs to the owner of its directory.
void AttachInRoot(int mount, int root, const std::string& target);

// The directory for such a mount.
Fd MakeDirectoryInRoot(int root, const std::string& target);

}  // namespace splox::jail

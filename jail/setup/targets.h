// Makes mount points in the sandbox's tree without following a link out of that tree.
#pragma once

#include <string>

#include "base/errors.h"

namespace splox::jail {

// Attaches `mount` at `target`, resolved as if `root` were the root: the image and a reused disk
// may hold any link. What is missing is created, and belongs to the owner of its directory.
void AttachInRoot(int mount, int root, const std::string& target);

// Opens the directory `target` in the same way, and creates it if it is missing.
Fd MakeDirectoryInRoot(int root, const std::string& target);

}  // namespace splox::jail

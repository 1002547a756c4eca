// Finds the files in the host's /etc that say nothing about the machine.
#pragma once

#include <filesystem>
#include <vector>

namespace splox::images {

// The config files that are still as their Debian package brought them, and that everyone may read.
// A host without dpkg has none.
std::vector<std::filesystem::path> UnchangedConfigFiles();

}  // namespace splox::images

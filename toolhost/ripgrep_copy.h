// Copies ripgrep and other programs of the host to where sandboxes can run them.
#pragma once

#include <filesystem>

namespace splox::toolhost {

// Copies a program so that every sandbox may run it, unless the copy is up to date.
void CopyIfChanged(const std::filesystem::path& from, const std::filesystem::path& to);

// Makes `directory` hold the first rg on PATH with its loader and libraries, so that it runs in any
// image. It copies only what has changed, and leaves the directory empty on a host without rg.
void CopyRipgrep(const std::filesystem::path& directory);

}  // namespace splox::toolhost

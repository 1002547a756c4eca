// The process that turns a backup into a new state directory. Without root it enters a user
// namespace, in which no file's mode stops it.
#pragma once

#include <cstdint>
#include <filesystem>

namespace splox::backup {

// Runs that process, and blocks until it has ended. The process dies if ours does. It
// keeps `lock` open, and leaves `reserve` bytes free. After a failure, `directory` holds rubbish.
void RunReader(const std::filesystem::path& directory, uint64_t reserve, int backup, int lock);

// What `splox-supervisor --read-backup RESERVE` does.
void ReaderMain(const std::filesystem::path& directory, uint64_t reserve);

}  // namespace splox::backup

// A copy of a host file's old content, which stays on the host while the file is written in place.
// The undo record is on the sandbox's own disk, and is gone if the sandbox never starts again.
#pragma once

#include <cstdint>
#include <string>

#include "guest/tools/files/regular_file.h"

namespace splox::jail {

// Whether the file that `fd` is open on is certainly on the sandbox's own disk.
bool IsOnOwnDisk(int fd);

// Puts the copy in a file beside the original, whose name ends in `number`. If the directory does
// not allow that, it goes at the end of the original itself, past its old and its new size. The
// truncation that ends the write removes it from there. Returns false on failure, with errno set.
bool MakeOldCopy(const RegularFile& file, uint64_t number, size_t new_size);

// Removes the copy beside the file at `path`, if there is one.
void RemoveOldCopy(const std::string& path, uint64_t number);

// Whether the file's bytes from `from` to `size` are such a copy at its end, or the start of one.
bool EndsWithOldCopy(int fd, size_t from, size_t size, size_t old_size);

}  // namespace splox::jail

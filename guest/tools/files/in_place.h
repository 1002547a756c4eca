// Changes a file in place. The old bytes first go into an undo record on the sandbox's disk, so
// that the change can be taken back if its worker is killed. docs/architecture.md has the format.
#pragma once

#include <string_view>

#include "guest/tools/files/regular_file.h"

namespace splox::jail {

// As Rewrite in rewrite.h, for any file.
void WriteInPlace(const RegularFile& file, std::string_view content, size_t unchanged);

// Whether a write in place is in progress, or was cut off. It costs one system call.
bool HasUndoRecords();

// Gives each file that a killed worker left half written its old content. A caller that holds a
// file's write lock passes it as `locked`, to wait for an earlier writer that is still dying.
// Returns false if it has left a file for later, because another program holds that file's lock.
bool UndoCutWrites(const RegularFile* locked = nullptr) noexcept;

// The same, but it waits some seconds for such locks.
void UndoCutWritesOnceUnlocked() noexcept;

}  // namespace splox::jail

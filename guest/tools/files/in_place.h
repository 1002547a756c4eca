// Changes a file in place. The old bytes first go into an undo record on the sandbox's disk, so
// that the change can be taken back if its worker is killed. See docs/internals/storage.md.
#pragma once

#include <string_view>

#include "guest/tools/files/regular_file.h"

namespace splox::jail {

// Like Rewrite in rewrite.h, but always in place, which works for any file.
void WriteInPlace(const RegularFile& file, std::string_view content, size_t unchanged);

// Whether a write in place is in progress, or was interrupted. It costs one system call.
bool HasUndoRecords();

// Restores the old content of each file that a killed worker left half written. A caller that holds
// a file's write lock passes the file as `locked`, to wait for an earlier writer that is still
// dying. Returns false if it has left a file for later, because another program holds that file's
// lock.
bool UndoInterruptedWrites(const RegularFile* locked = nullptr) noexcept;

// The same, but it waits some seconds for such locks.
void UndoInterruptedWritesOnceUnlocked() noexcept;

}  // namespace splox::jail

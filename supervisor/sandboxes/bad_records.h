// Notes the sandboxes whose records the node could not load at its start. The node starts without
// those sandboxes, and lists them in a file for `splox-node doctor`.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "supervisor/store/store.h"

namespace splox {

// Neither of these fails.
void ForgetBadRecords(const std::filesystem::path& state_dir);
void NoteBadRecord(const std::filesystem::path& state_dir, const SandboxRecord& record,
                   std::string cause);

// Whether any record has been noted since the start.
bool HasBadRecords(const std::filesystem::path& state_dir);

}  // namespace splox

// The records of sandboxes that the node could not take up at its start. It starts without them,
// and lists them in a file for `splox-node doctor`.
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

// The records of sandboxes that the node could not take up at its start. It starts without them,
// and lists them in a file for `splox-node doctor`.
#pragma once

#include <filesystem>
#include <string>

namespace splox {

// In the state directory, if there are any. A line has the problem, a tab and the fix.
inline constexpr char kBadRecordsFile[] = "bad-records-1";

struct SandboxRecord;

// Neither of these fails.
void ForgetBadRecords(const std::filesystem::path& state_dir);
void NoteBadRecord(const std::filesystem::path& state_dir, const SandboxRecord& record,
                   std::string cause);

}  // namespace splox

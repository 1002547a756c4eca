// The records of sandboxes that the node could not take up at its start. It starts without them,
// and lists them in a file for `splox-node doctor`.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace splox {

class Sandboxes;
struct SandboxRecord;
struct Site;

// Neither of these fails.
void ForgetBadRecords(const std::filesystem::path& state_dir);
void NoteBadRecord(const std::filesystem::path& state_dir, const SandboxRecord& record,
                   std::string cause);

// The names of the sandboxes whose disks are kept although their records cannot be read.
std::vector<std::string> UnreadSandboxes(Site& site, const Sandboxes& sandboxes);

}  // namespace splox

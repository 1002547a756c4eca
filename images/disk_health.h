// Tracks which disks have had errors, and repairs them.
#pragma once

#include <filesystem>
#include <mutex>
#include <set>
#include <string>

namespace splox::images {

// These read the superblock of an image that is not mounted. A disk whose device has failed cannot
// record an error, but then its journal is left in use. A copy of a mounted disk also has its
// journal in use, so that sign means damage only right after an orderly unmount.
bool RecordsErrors(int image);
bool HasJournalInUse(int image);

// Runs e2fsck, which makes every repair that it finds a need for. Fails with its output if the disk
// is still damaged.
void Repair(int image);

// The ids of the disks that must be checked before they are next mounted. Each is an empty file in
// `directory`. Any thread may use this. Every method but Has may block.
class DamagedDisks {
 public:
  explicit DamagedDisks(std::filesystem::path directory);

  bool Has(const std::string& id) const;

  // Returns whether the id was new. If the store is too full for the file, the id is still
  // remembered until the process exits.
  bool Add(const std::string& id);
  void Remove(const std::string& id);

 private:
  const std::filesystem::path directory_;
  mutable std::mutex mutex_;
  std::set<std::string> ids_;
};

}  // namespace splox::images

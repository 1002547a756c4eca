// Which disks have had errors, and their repair.
#pragma once

#include <filesystem>
#include <mutex>
#include <set>
#include <string>

namespace splox::images {

// These read the superblock of an image that is not mounted. A disk whose device has failed cannot
// record an error, but then its journal is left in use. A copy of a live disk has that too, so it
// means damage only just after an orderly unmount.
bool RecordsErrors(int image);
bool HasJournalInUse(int image);

// Runs e2fsck, which makes every repair that it finds a need for. Fails with its output if the disk
// is still damaged.
void Repair(int image);

// The ids of the disks that are to be checked before they are next mounted. Each is an empty file
// in `directory`. Any thread may use it, and only Has never blocks.
class DamagedDisks {
 public:
  explicit DamagedDisks(std::filesystem::path directory);

  bool Has(const std::string& id) const;

  // Returns whether that is news. If the store is too full for the file, it holds until the exit.
  bool Add(const std::string& id);
  void Remove(const std::string& id);

 private:
  const std::filesystem::path directory_;
  mutable std::mutex mutex_;
  std::set<std::string> ids_;
};

}  // namespace splox::images

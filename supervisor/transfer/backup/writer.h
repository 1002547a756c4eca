// The process that writes a backup. It is not the supervisor, so that a reader may stall it, and so
// that without root it can enter a user namespace in which no file's mode stops it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/errors.h"

namespace splox::backup {

// What the writer saves. Nothing that a plan names changes or goes away until the backup is over.
struct Plan {
  struct Disk {
    std::string source;  // Its name in the store now.
    std::string name;    // Its name after a restore.
    bool follows;        // It is a checkpoint of the same sandbox as the disk before it.
  };

  Fd records;                      // A copy of node.db.
  std::vector<std::string> paths;  // In the state directory.
  Fd store;                        // The directory of the disks, if there are any.
  std::vector<Disk> disks;
  std::vector<std::string> damaged;  // The ids, after a restore, of disks that await a repair.
};

// Runs that process, and blocks until it has ended. It ends early if the pipe loses its reader.
void RunWriter(const std::filesystem::path& state_dir, const Plan& plan, int pipe);

// What `splox-supervisor --write-backup` does.
void WriterMain(const std::filesystem::path& state_dir);

}  // namespace splox::backup

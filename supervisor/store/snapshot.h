// Copies node.db for a backup, and prepares a restored copy for use.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/errors.h"

struct sqlite3;

namespace splox {

// The records as they were at one moment, on a connection of its own that holds up no writer. One
// thread at a time may use it.
class RecordsSnapshot {
 public:
  explicit RecordsSnapshot(const std::filesystem::path& database);

  // Fixes the moment. This is the only method that does not block.
  void Begin();

  struct Checkpoint {
    std::string disk;
    std::string label;
  };

  struct Sandbox {
    std::string id;
    std::string name;
    std::string disk;
    std::vector<Checkpoint> checkpoints;  // Newest first.
  };

  // Leaves out the sandboxes that are half made or half removed, which a restored node deletes.
  std::vector<Sandbox> Sandboxes();
  std::vector<Sandbox> Volumes();  // Each has only a name and a disk.
  std::vector<std::string> Artifacts();

  // Returns a file without a name, and ends the snapshot.
  Fd CopyInto(const std::filesystem::path& directory);

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

// Makes restored records those of a new node, and returns the disks of its sandboxes and volumes.
// Fails if they are of a later format.
std::vector<std::string> AdoptRecords(const std::filesystem::path& database);

}  // namespace splox

// Takes a backup of a running node.
#pragma once

#include "supervisor/sandboxes/sandboxes.h"
#include "supervisor/store/artifacts.h"

namespace splox::backup {

class Backups {
 public:
  struct Parts {
    EventLoop& loop;
    const Config& config;
    const std::filesystem::path& state_dir;
    Artifacts& artifacts;
    ImageStore& images;
    DiskStore& disks;
    Sandboxes& sandboxes;
  };

  explicit Backups(const Parts& parts) : parts_(parts) {}

  // Writes the whole node to `pipe`, and holds up nothing while it waits for the reader.
  //
  // The records are those of one moment. Whatever they name is pinned from then on, so it stays to
  // be read even if it is removed. Each sandbox's disk is copied right afterwards, so that its
  // files are no older than what its chats say of them.
  Task<void> BackUp(Fd pipe);

 private:
  const Parts parts_;
};

}  // namespace splox::backup

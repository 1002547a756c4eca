// Exports a named sandbox as an archive, with its checkpoints, chats and artifacts.
#pragma once

#include "supervisor/checkpoints/compare.h"
#include "supervisor/store/artifacts.h"

namespace splox {

class Exporter {
 public:
  struct Parts {
    EventLoop& loop;
    const std::filesystem::path& state_dir;
    Store& store;
    Artifacts& artifacts;
    const ImageStore& images;
    DiskStore& disks;
    ScratchJails& scratch_jails;
    Unpackers& unpackers;
    DiskViews& views;
  };

  explicit Exporter(const Parts& parts) : parts_(parts) {}

  // Writes the sandbox's archive to `pipe`. The sandbox goes on meanwhile.
  Task<void> Export(SandboxPtr sandbox, bool with_checkpoints, Fd pipe);

 private:
  const Parts parts_;
};

}  // namespace splox

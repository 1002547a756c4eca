// Makes a named sandbox from the archive of an exported one.
#pragma once

#include "supervisor/checkpoints/checkpoints.h"
#include "supervisor/images/image_job.h"
#include "supervisor/runs/runs.h"
#include "supervisor/store/artifacts.h"
#include "supervisor/tenants/client.h"

namespace splox {

// The parameters and the results of Node.importSandbox.
struct SandboxImport {
  ClientPtr client;
  std::string name;
  Spec asked;
  bool trust;

  // The import fills these in.
  std::string added_image;
  std::vector<std::string> warnings;
};

class Importer {
 public:
  struct Parts {
    EventLoop& loop;
    const Config& config;
    const std::filesystem::path& state_dir;
    Store& store;
    Artifacts& artifacts;
    Tenants& tenants;
    const ImageStore& images;
    DiskStore& disks;
    ScratchJails& scratch_jails;
    Unpackers& unpackers;
    const ImageJob::Parts& image_jobs;
    Sandboxes& sandboxes;
    Checkpoints& checkpoints;
    Runs& runs;
  };

  explicit Importer(const Parts& parts) : parts_(parts) {}

  // The disk is made here, and splox-unpack writes the archive's files to it.
  Task<SandboxPtr> Import(std::shared_ptr<SandboxImport> import, Fd archive);

 private:
  const Parts parts_;
};

}  // namespace splox

#pragma once

#include "supervisor/checkpoints/checkpoints.h"
#include "supervisor/api/node.h"

namespace splox {

// As for Node.importSandbox.
struct SandboxImport {
  ClientPtr client;
  std::string name;
  Spec asked;
  bool trust;

  // These are filled in as it goes.
  std::string added_image;
  std::vector<std::string> warnings;
};

// The disk is made here, and splox-unpack writes the archive's files to it.
Task<SandboxPtr> ImportSandbox(Node& node, std::shared_ptr<SandboxImport> import, Fd archive);

}  // namespace splox

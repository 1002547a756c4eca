// Loads the operator's packages, and calls the tools of packages that are written in Python.
#pragma once

#include <string>

#include "supervisor/runs/service.h"
#include "supervisor/tenants/tool_catalog.h"

namespace splox {

class Packages {
 public:
  Packages(EventLoop& loop, const Config& config, ToolCatalog& catalog, ServiceSandboxes& sandboxes)
      : loop_(loop), config_(config), catalog_(catalog), sandboxes_(sandboxes) {}

  // Makes the catalog match the config, and imports the packages in `packages_dir` afresh. A
  // package that cannot be imported is unavailable.
  Task<void> LoadOperators();

  // Call this only in work that is tied to the run. A zero time-out means the package's own.
  Task<ToolResult> Call(Run& run, const Tool& tool, std::string arguments, double timeout_seconds);

 private:
  Task<void> LoadOne(PackageConfig package);

  EventLoop& loop_;
  const Config& config_;
  ToolCatalog& catalog_;
  ServiceSandboxes& sandboxes_;
};

}  // namespace splox

// Finds the mistakes in a run's harness, for `splox-node harness check`.
#pragma once

#include <string>
#include <vector>

#include "supervisor/runs/run.h"
#include "supervisor/tenants/tool_catalog.h"

namespace splox {

struct HarnessProblem {
  std::string file;
  uint32_t line = 0;
  std::string message;
  bool warning = false;
};

// Returns the problems, sorted by file and line. Call it only inside Run::Tie.
Task<std::vector<HarnessProblem>> CheckHarness(ToolCatalog& catalog, Run& run);

}  // namespace splox

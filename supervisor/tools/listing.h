// Which tools a run has.
#pragma once

#include <optional>
#include <variant>

#include "supervisor/runs/run.h"
#include "supervisor/tenants/tool_catalog.h"

namespace splox {

struct Listing {
  std::vector<Tool> tools;
  std::vector<std::string> problems;
};

// The tools of `sources`, written as in a declaration, or else all.
Task<Listing> ListTools(ToolCatalog& catalog, Run& run,
                        std::optional<std::vector<std::string>> sources);

// The own tool of that name, or the error that calling it gives. `scan` is null without a harness.
Task<std::variant<Tool, ToolResult>> FindOwnTool(ToolCatalog& catalog, Run& run,
                                                 std::shared_ptr<toolhost::Scan> scan,
                                                 std::string name, double timeout_seconds);

// "system:compute" or "tools/notes.py".
std::string SourceOf(const Tool& tool);

}  // namespace splox

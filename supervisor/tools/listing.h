// Lists and finds the tools that a run can call.
#pragma once

#include <optional>
#include <variant>

#include "supervisor/runs/run.h"
#include "supervisor/tenants/tool_catalog.h"

namespace splox {

struct Listing {
  std::vector<Tool> tools;
  std::vector<std::string> problems;
  std::set<std::string> named;  // The tools that a source names after its "#".
};

// Lists the tools of `sources`, which are written as in an agent's declaration. Without sources it
// lists every tool.
Task<Listing> ListTools(ToolCatalog& catalog, Run& run,
                        std::optional<std::vector<std::string>> sources);

// Returns the harness's own tool of that name, or else the error for its caller. `scan` is null if
// there is no harness.
Task<std::variant<Tool, ToolResult>> FindOwnTool(ToolCatalog& catalog, Run& run,
                                                 std::shared_ptr<toolhost::Scan> scan,
                                                 std::string name, double timeout_seconds);

// Returns the tool's source, such as "system:compute" or "tools/notes.py".
std::string SourceOf(const Tool& tool);

}  // namespace splox

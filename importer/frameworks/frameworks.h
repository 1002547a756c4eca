// The readers. Each throws BadInput, and none writes anything.
#pragma once

#include "importer/plan.h"
#include "importer/syntax/text_file.h"

namespace splox::importer {

// Tells the framework from the files. `environment` may be empty.
Plan ReadSource(const fs::path& source, const std::string& environment);

Plan ReadNinetrix(const fs::path& agentfile, const std::string& environment);
Plan ReadBos(const fs::path& config);

// `state` is empty for an agent on its own.
Plan ReadOpenProgram(const std::vector<fs::path>& agent_files, const fs::path& state);

}  // namespace splox::importer

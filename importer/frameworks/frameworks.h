// Reads another framework's project into a Plan. Each reader throws BadInput, and none writes
// anything.
#pragma once

#include "importer/plan.h"
#include "importer/syntax/text_file.h"

namespace splox::importer {

// Detects the framework from the files. `environment` may be empty.
Plan ReadSource(const fs::path& source, const std::string& environment);

Plan ReadNinetrix(const fs::path& agentfile, const std::string& environment);
Plan ReadBos(const fs::path& config);

// `state` is OpenProgram's state directory, or empty if a single agent is imported.
Plan ReadOpenProgram(const std::vector<fs::path>& agent_files, const fs::path& state);

}  // namespace splox::importer

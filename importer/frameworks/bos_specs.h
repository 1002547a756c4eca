// Finds a BOS project's agents, and merges each with what it inherits.
#pragma once

#include "importer/plan.h"
#include "importer/syntax/text_file.h"

namespace splox::importer {

struct BosSpec {
  std::string name;
  Place place;
  Value settings;  // For a Markdown file, the body is the setting system_prompt.
};

// Returns the agents in the order of their first definitions. The built-in agent is included if it
// is in `wanted`.
std::vector<BosSpec> ReadBosSpecs(const Value& config, const fs::path& home, const Words& wanted,
                                  Plan& plan);

}  // namespace splox::importer

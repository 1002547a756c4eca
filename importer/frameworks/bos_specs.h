// Finds a BOS project's agents, and merges each with what it inherits.
#pragma once

#include "importer/plan.h"
#include "importer/syntax/text_file.h"

namespace splox::importer {

struct BosSpec {
  std::string name;
  Place place;
  Value settings;  // A Markdown file's body is their system_prompt.
};

// In the order of their first definitions. The built-in agent is one if it is in `wanted`.
std::vector<BosSpec> ReadBosSpecs(const Value& config, const fs::path& home, const Words& wanted,
                                  Plan& plan);

}  // namespace splox::importer

// Turns the settings of one BOS agent into its model, tools, skills and sub-agents.
#pragma once

#include <map>

#include "importer/frameworks/bos_specs.h"

namespace splox::importer {

struct BosModel {
  std::string name;
  Place place;
};

struct BosProject {
  Words agents;
  BosModel fallback_model;
  std::map<std::string, fs::path> skills;
  bool is_older = false;  // Its config has [[platform.agents]], their defaults, or [main].
};

// Returns `text`. Fails at the setting `name` if the project has no such agent.
std::string DefinedAgent(const Value& name, const std::string& text, const BosProject& project);

Agent ReadBosAgent(const BosSpec& spec, const BosProject& project, Plan& plan);

}  // namespace splox::importer

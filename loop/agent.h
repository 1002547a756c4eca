// An agent's declaration, checked for a run.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "loop/toolbox.h"

namespace splox::loop {

struct Thinking {
  std::string prompt;    // Empty: a built-in one.
  std::string provider;  // Empty: the agent's.
  std::string model;
  std::string settings;  // As an agent's.
  uint64_t min_input_length = 0;
};

struct Skill {
  std::string name;
  std::string description;
  std::string path;
};

struct Agent {
  std::string program;
  std::string name;
  std::string system_prompt;
  std::string model;
  std::string provider;  // A slug, or an endpoint's id.
  bool endpoint = false;
  std::vector<std::string> tool_sources;
  std::vector<Skill> skills;  // ReadAgent gives only their names.
  std::vector<std::string> sub_agents;
  uint64_t max_iterations = 10;
  std::string settings;     // The rest of its config, as a JSON object.
  double tool_timeout = 0;  // Zero: each tool's own.
  std::set<std::string> excluded_tools;
  std::map<std::string, std::string> tool_notes;
  std::optional<Thinking> thinking;
  std::string output_schema;  // That of this run, if it has one.
};

// What a request puts in place of the declaration's own. Empty keeps that.
struct Overrides {
  std::string provider;
  std::string model;
};

// Throws if the agent cannot run as declared.
Agent ReadAgent(std::string program, std::string_view spec, const Overrides& overrides);

// The agent's own prompt, and then its skills.
std::string DefaultSystemPrompt(const Agent& agent);

void AddSection(std::string& prompt, std::string_view section);

// The tool by which another agent calls the one of `spec`.
Tool AgentAsTool(std::string_view spec);

}  // namespace splox::loop

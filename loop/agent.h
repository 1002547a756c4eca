// Reads an agent's declaration, which is what the harness passed to agent(), and checks that the
// agent can run.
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
  std::string prompt;    // If empty, a built-in prompt is used.
  std::string provider;  // If empty, the agent's provider is used.
  std::string model;
  std::string settings;  // In the same form as Agent::settings.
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
  double tool_timeout = 0;  // If zero, each tool has its own time-out.
  std::set<std::string> excluded_tools;
  std::map<std::string, std::string> tool_notes;
  std::optional<Thinking> thinking;
  std::string output_schema;    // The JSON schema for this run's answer, if any.
  std::string sandbox_section;  // What the supervisor says of the sandbox, if anything.
};

// A provider and a model that replace the declared ones. An empty field replaces nothing.
struct Overrides {
  std::string provider;
  std::string model;
};

// Throws if the agent cannot run as declared.
Agent ReadAgent(std::string program, std::string_view spec, const Overrides& overrides);

// Returns the agent's own prompt, followed by the sections on its sandbox and its skills.
std::string DefaultSystemPrompt(const Agent& agent);

void AddSection(std::string& prompt, std::string_view section);

// Returns the tool through which another agent calls the agent that `spec` declares.
Tool AgentAsTool(std::string_view spec);

}  // namespace splox::loop

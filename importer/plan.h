// What a source says, in our words: filled by a framework's reader, and then written as a harness.
#pragma once

#include <optional>

#include "importer/python.h"
#include "importer/syntax/value.h"
#include "importer/words.h"

namespace splox::importer {

struct Agent {
  std::string name;
  Place place;
  std::string prompt;
  Keywords fields;                // Of agent(), but for system_prompt and agents.
  Words sub_agents;               // By name.
  Words needs_approval;           // Names of tools.
  bool asks_to_delegate = false;  // Its sub-agents need approval too.
};

struct Actor {
  std::string name;
  std::string agent;
  Keywords fields;  // Of actor(), but for agent, triggers and system_prompt.
  std::optional<std::string> prompt;
  std::vector<Python> triggers;
};

struct File {
  std::string content;
  bool executable = false;
};

using Files = std::map<std::string, File>;  // By their paths in the harness.

struct Plan {
  std::string format;
  std::vector<Value> documents;  // Every file that was parsed.

  std::vector<Agent> agents;
  std::string entry;
  std::vector<Actor> actors;
  bool has_optional_tools = false;             // Some agent's tools call if_set_up().
  std::map<std::string, std::string> sandbox;  // Keys of sandbox.toml, and their TOML.
  Files skills;
  std::map<std::string, std::string> skill_names;  // By where they came from.
  size_t skill_bytes = 0;

  std::set<Finding> left_out;  // What is no key of a document, such as a whole file.
  std::set<Finding> notes;     // What was carried over, but differs or needs a step.
  Words commands;              // To run before the first message.

  void Note(const Value& value, std::string text) {
    notes.insert({value.place(), std::move(text)});
  }
  void Note(std::string text) { notes.insert({{}, std::move(text)}); }

  // Refuses a name that no agent can have, a second of one name, and too many.
  void Add(Agent agent);

  // With a name that actors may have and that no other has.
  Actor& AddActor(const std::string& name, const std::string& agent, const Value& where);
};

inline constexpr size_t kMostAgents = 500;

}  // namespace splox::importer

// A *plan* describes the imported project in the node's terms. A framework's reader fills it in,
// and it is then written as a harness.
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
  Keywords fields;                // The arguments of agent(), except system_prompt and agents.
  Words sub_agents;               // By name.
  Words needs_approval;           // Names of tools.
  bool asks_to_delegate = false;  // Its sub-agents need approval too.
};

struct Actor {
  std::string name;
  std::string agent;
  Keywords fields;  // The arguments of actor(), except agent, triggers and system_prompt.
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

  std::set<Finding> left_out;  // Omissions that are not keys of a document, such as whole files.
  std::set<Finding> notes;     // What was carried over, but differs or needs a step.
  Words commands;              // To run before the first message.

  void Note(const Value& value, std::string text) {
    notes.insert({value.place(), std::move(text)});
  }
  void Note(std::string text) { notes.insert({{}, std::move(text)}); }

  // Refuses an invalid name, a duplicate name, and more than kMostAgents agents.
  void Add(Agent agent);

  // Gives the new actor a name that is valid and unique.
  Actor& AddActor(const std::string& name, const std::string& agent, const Value& where);
};

inline constexpr size_t kMostAgents = 500;

}  // namespace splox::importer

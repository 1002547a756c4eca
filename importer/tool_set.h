// Collects an agent's tools, and translates another framework's names for them into ours.
#pragma once

#include <span>

#include "importer/plan.h"

namespace splox::importer {

struct ToolName {
  std::string_view theirs;  // The framework's name and its aliases, separated by spaces.
  std::string_view ours;    // Our matching tools, separated by spaces. Empty if there is none.
  std::string_view advice;  // What to tell the user if we lack the tool.
};

class ToolSet {
 public:
  explicit ToolSet(std::span<const ToolName> names) : names_(names) {}

  // Enables the packages that match the frameworks' built-in tools.
  void EnableAll() { all_ = true; }
  bool all() const { return all_; }

  // Each reports `where` if there is no such tool here.
  void Enable(const std::string& theirs, const Value& where);
  void Describe(const std::string& theirs, const Value& note);
  void ReportIfLacking(const std::string& theirs, const Value& where) const { Ours(theirs, where); }

  void Disable(const std::string& theirs, const Value& where);

  void EnableMemory();
  void DisableMemory() { without_memory_ = true; }

  // Enables reading files, which an agent needs to use its skills.
  void EnableReading(const Place& agent, Plan& plan);

  bool Offers(const std::string& ours) const;

  // Returns our tools for that name, and the agent's other tools that can do the same.
  Words Covering(const std::string& theirs) const;

  // Adds tools, exclude_tools and tool_notes.
  void Declare(Keywords& fields, Plan& plan) const;

 private:
  const ToolName* Find(const std::string& theirs) const;
  Words Ours(const std::string& theirs, const Value& where) const;

  std::span<const ToolName> names_;
  bool all_ = false;
  bool without_memory_ = false;
  Words enabled_;
  Words disabled_;
  std::vector<std::pair<Words, Value>> notes_;
};

}  // namespace splox::importer

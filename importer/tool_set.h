// An agent's tools, chosen by a framework's names for them.
#pragma once

#include <span>

#include "importer/plan.h"

namespace splox::importer {

struct ToolName {
  std::string_view theirs;  // With spaces between its aliases.
  std::string_view ours;    // With spaces between them. Empty if there is none.
  std::string_view advice;  // For one that we lack.
};

class ToolSet {
 public:
  explicit ToolSet(std::span<const ToolName> names) : names_(names) {}

  // The packages that match what the frameworks have built in.
  void EnableAll() { all_ = true; }
  bool all() const { return all_; }

  // Each reports `where` if there is no such tool here.
  void Enable(const std::string& theirs, const Value& where);
  void Describe(const std::string& theirs, const Value& note);
  void ReportIfLacking(const std::string& theirs, const Value& where) const { Ours(theirs, where); }

  void Disable(const std::string& theirs, const Value& where);

  void EnableMemory();
  void DisableMemory() { without_memory_ = true; }

  // For skills, which an agent reads as files.
  void EnableReading(const Place& agent, Plan& plan);

  bool Offers(const std::string& ours) const;

  // Ours for that name, with the others that can do the same if the agent has them.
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

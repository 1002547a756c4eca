// An agent's generation settings, fitted to what its model accepts.
#pragma once

#include "loop/json.h"
#include "loop/providers/dialect.h"

namespace splox::loop {

struct SettingName {
  const char* declared;
  const char* sent;
};

struct ThinkingBudget {
  std::string_view effort;
  int64_t tokens;
};

// Returns an object with the keys that the config's [models] sets for the model.
Json FindConfiguredTraits(const Provider& provider, const std::string& model);

class Settings {
 public:
  Settings(const Provider& provider, const Prompt& prompt);

  // Null if the agent does not set it, or the model would refuse it.
  const Json& Value(std::string_view declared) const { return Member(values_, declared); }
  void Drop(const char* declared) { values_.erase(declared); }
  void Write(std::span<const SettingName> names, Json& body) const;

  // Returns the model's value for a key of model_table.h.
  const Json& Trait(std::string_view key) const { return Member(traits_, key); }
  bool Has(std::string_view key) const { return Trait(key) == true; }
  bool Thinks(std::string_view how) const { return TextMember(traits_, "thinking") == how; }

  // One of the model's efforts, or empty to leave it to the model.
  const std::string& effort() const { return effort_; }
  int64_t Budget(std::span<const ThinkingBudget> budgets) const;

  // "auto", "none", "required", a word of the provider's own, or empty for no choice.
  const std::string& tool_choice() const { return tool_choice_; }

  // With "required": the one tool to call, or empty for any.
  const std::string& chosen_tool() const { return chosen_tool_; }

 private:
  void ChooseEffort(bool has_tools);
  void ChooseTool(std::span<const Tool> tools);
  void FitValues();

  Json values_;
  Json traits_;
  std::string effort_;
  std::string tool_choice_;
  std::string chosen_tool_;
};

}  // namespace splox::loop

// An agent's generation settings, fitted to what its model accepts.
#pragma once

#include "loop/json.h"
#include "loop/providers/dialect.h"

namespace splox::loop {

inline constexpr std::string_view kEfforts[] = {"none", "minimal", "low", "medium",
                                                "high", "xhigh",   "max"};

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
  // `conceded` has traits that override the table's. Besides the table's keys it may have
  // "refused", a list of what the provider has refused, and "output_room", the limit on output
  // tokens that this request must set.
  Settings(const Provider& provider, const Prompt& prompt, const Json& conceded = Json::object());

  // Null if the agent does not set it, or the model would refuse it.
  const Json& Value(std::string_view declared) const { return Member(values_, declared); }
  void Drop(const std::string& declared);
  void DropToolChoice();
  void Write(std::span<const SettingName> names, Json& body) const;

  // The agent's settings that are not sent as they were given. They have no `reason` yet.
  const std::vector<DroppedSetting>& dropped() const { return dropped_; }

  bool Refuses(std::string_view name) const;

  // Whether the message's replay may be sent with its signatures, which only the model that made
  // them accepts. A message that does not record its model is taken to be this model's.
  bool Wrote(const Message& message) const;

  // Whether the message's plain reasoning may be sent, which any model of its provider can read.
  bool SharesProviderWith(const Message& message) const;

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
  void ChooseCaching(const Provider& provider, const Prompt& prompt);
  void FitValues();

  Json values_;
  Json traits_;
  std::string effort_;
  std::string tool_choice_;
  std::string chosen_tool_;
  std::string provider_origin_;
  std::string model_origin_;
  std::vector<DroppedSetting> dropped_;
};

}  // namespace splox::loop

#include "loop/providers/settings.h"

#include <fnmatch.h>

#include <algorithm>

#include "loop/providers/model_table.h"

namespace splox::loop {
namespace {

constexpr std::string_view kLadder[] = {"none", "minimal", "low", "medium", "high", "xhigh", "max"};

bool Holds(const Json& list, std::string_view text) {
  return std::any_of(list.begin(), list.end(), [&](const Json& item) {
    return item.is_string() && item.get_ref<const std::string&>() == text;
  });
}

// A router puts the maker before the name, as in "moonshotai/kimi-k3".
bool Matches(const Json& patterns, const std::string& model) {
  const char* bare = model.c_str() + (model.rfind('/') + 1);
  return std::any_of(patterns.begin(), patterns.end(), [&](const Json& pattern) {
    const char* text = pattern.get_ref<const std::string&>().c_str();
    return fnmatch(text, model.c_str(), FNM_CASEFOLD) == 0 ||
           fnmatch(text, bare, FNM_CASEFOLD) == 0;
  });
}

Json FindTraits(const Provider& provider, const std::string& model) {
  static const Json kBuiltIn = ParseJson(kModelTable);
  const Json configured = provider.model_rules.empty() ? Json() : ParseJson(provider.model_rules);
  const std::string api = provider.IsOpenRouter() ? "openrouter" : provider.api;
  Json traits = Json::object();
  for (const Json* rules : {&kBuiltIn, &configured}) {
    for (const Json& rule : *rules) {
      const Json& apis = Member(rule, "for");
      if (!apis.is_null() && !Holds(apis, api)) continue;
      const Json& names = Member(rule, "at");
      if (!names.is_null() && !Holds(names, provider.name)) continue;
      if (Matches(Member(rule, "match"), model)) traits.update(rule);
    }
  }
  return traits;
}

}  // namespace

Json FindConfiguredTraits(const Provider& provider, const std::string& model) {
  Json traits = Json::object();
  if (provider.model_rules.empty()) return traits;
  for (const Json& rule : ParseJson(provider.model_rules)) {
    if (Matches(Member(rule, "match"), model)) traits.update(rule);
  }
  return traits;
}

Settings::Settings(const Provider& provider, const Prompt& prompt)
    : values_(ParseJson(prompt.settings)),
      traits_(FindTraits(provider, std::string(prompt.model))) {
  for (const Json& name : Trait("omit")) values_.erase(name.get<std::string>());
  ChooseEffort(!prompt.tools.empty());
  ChooseTool(prompt.tools);
  FitValues();
}

void Settings::Write(std::span<const SettingName> names, Json& body) const {
  for (const auto& [declared, sent] : names) {
    if (!Value(declared).empty()) body[sent] = Value(declared);
  }
}

int64_t Settings::Budget(std::span<const ThinkingBudget> budgets) const {
  if (effort_.empty() || effort_ == "none") return 0;
  const auto found = std::ranges::find(budgets, effort_, &ThinkingBudget::effort);
  return found == budgets.end() ? budgets.back().tokens : found->tokens;
}

// Chooses the model's lowest effort that is at least the requested one, or else its highest.
void Settings::ChooseEffort(bool has_tools) {
  std::string asked = TextMember(values_, "reasoning");
  if (asked == "off" || (has_tools && !Has("reasons_with_tools"))) asked = "none";
  if (asked.empty()) return;
  bool reached = false;
  for (const std::string_view rung : kLadder) {
    reached |= rung == asked;
    if (!Holds(Trait("efforts"), rung)) continue;
    effort_ = rung;
    if (reached) return;
  }
}

void Settings::ChooseTool(std::span<const Tool> tools) {
  if (tools.empty()) return;
  tool_choice_ = TextMember(values_, "tool_choice");
  if (tool_choice_ == "any") tool_choice_ = "required";
  const bool is_mode =
      tool_choice_ == "auto" || tool_choice_ == "none" || tool_choice_ == "required";
  if (!is_mode && std::ranges::count(tools, tool_choice_, &Tool::name) > 0) {
    chosen_tool_ = PortableName(std::exchange(tool_choice_, "required"));
  }
  if (tool_choice_ == "required" && !Has("forced_tools")) tool_choice_ = chosen_tool_ = "";
}

void Settings::FitValues() {
  if (effort_ != "none") {
    for (const Json& name : Trait("omit_unless_off")) values_.erase(name.get<std::string>());
  }
  constexpr std::pair<const char*, const char*> kLimits[] = {
      {"max_output_tokens", "max_output_tokens"}, {"temperature", "max_temperature"}};
  for (const auto& [name, limit] : kLimits) {
    if (Trait(limit).is_number() && Value(name).is_number() && Value(name) > Trait(limit)) {
      values_[name] = Trait(limit);
    }
  }
  if (const Json& most = Trait("max_stops"); most.is_number() && Value("stop").is_array()) {
    auto& stops = values_["stop"].get_ref<Json::array_t&>();
    stops.resize(std::min(stops.size(), most.get<size_t>()));
  }
  if (Value("modalities").is_array()) {
    std::erase_if(values_["modalities"].get_ref<Json::array_t&>(), [&](const Json& modality) {
      return !Holds(Trait("modalities"), modality.get<std::string>());
    });
  }
}

}  // namespace splox::loop

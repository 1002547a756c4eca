#include "loop/providers/settings.h"

#include <fnmatch.h>

#include <algorithm>

#include "loop/providers/model_table.h"

namespace splox::loop {
namespace {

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

Json FindTraits(const Provider& provider, const Prompt& prompt) {
  const std::string model(prompt.model);
  const std::string_view place = prompt.server.empty() ? provider.name : prompt.server;
  static const Json kBuiltIn = ParseJson(kModelTable);
  const Json configured = provider.model_rules.empty() ? Json() : ParseJson(provider.model_rules);
  const std::string api = provider.IsOpenRouter() ? "openrouter" : provider.api;
  Json traits = Json::object();
  for (const Json* rules : {&kBuiltIn, &configured}) {
    for (const Json& rule : *rules) {
      const Json& apis = Member(rule, "for");
      if (!apis.is_null() && !Holds(apis, api)) continue;
      const Json& names = Member(rule, "at");
      if (!names.is_null() && !Holds(names, place)) continue;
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

Settings::Settings(const Provider& provider, const Prompt& prompt, const Json& conceded)
    : values_(ParseJson(prompt.settings)),
      traits_(FindTraits(provider, prompt)),
      provider_origin_(provider.Origin()),
      model_origin_(provider.Origin(prompt.model)) {
  traits_.update(conceded);
  ChooseCaching(provider, prompt);
  for (const char* list : {"omit", "refused"}) {
    for (const Json& name : Trait(list)) Drop(name.get<std::string>());
  }
  ChooseEffort(!prompt.tools.empty());
  ChooseTool(prompt.tools);
  FitValues();
}

void Settings::Drop(const std::string& declared) {
  const Json& value = Value(declared);
  // Leaving these out does not change what the model writes.
  const bool is_harmless = declared == "cache_control" ||
                           (declared == "modalities" && value == Json::array({"text"})) ||
                           (declared == "tool_choice" && value == "auto");
  if (!value.empty() && !is_harmless) dropped_.push_back({declared});
  values_.erase(declared);
}

void Settings::DropToolChoice() {
  Drop("tool_choice");
  tool_choice_ = chosen_tool_ = "";
}

bool Settings::Refuses(std::string_view name) const { return Holds(Trait("refused"), name); }

bool Settings::Wrote(const Message& message) const {
  return (message.origin == model_origin_ || message.origin == provider_origin_) &&
         !Refuses("replay");
}

bool Settings::SharesProviderWith(const Message& message) const {
  return (message.origin + "/").starts_with(provider_origin_ + "/") && !Refuses("replay");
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
  if (Refuses("reasoning")) return;
  const std::string given = TextMember(values_, "reasoning");
  const bool is_off = given == "off" || (has_tools && !Has("reasons_with_tools"));
  const std::string asked = is_off ? "none" : given;
  if (asked.empty()) return;
  bool reached = false;
  for (const std::string_view rung : kEfforts) {
    reached |= rung == asked;
    if (!Holds(Trait("efforts"), rung)) continue;
    effort_ = rung;
    if (reached) break;
  }
  const bool thinks = !effort_.empty() && effort_ != "none";
  if (!given.empty() && thinks == (given == "off")) dropped_.push_back({"reasoning", effort_});
}

// Anthropic caches only what is marked, also behind OpenRouter. The other APIs need no setting.
void Settings::ChooseCaching(const Provider& provider, const Prompt& prompt) {
  const bool needs_markers = provider.api == "anthropic" || provider.IsOpenRouter();
  if (!needs_markers || Value("cache_control") == "off") {
    values_.erase("cache_control");
  } else if (Value("cache_control").is_null() && prompt.purpose != Prompt::Purpose::kQuestion) {
    values_["cache_control"] = "5m";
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
  if (tool_choice_ == "required" && !Has("forced_tools")) DropToolChoice();
}

void Settings::FitValues() {
  if (effort_ != "none") {
    for (const Json& name : Trait("omit_unless_off")) Drop(name.get<std::string>());
  }
  constexpr std::pair<const char*, const char*> kLimits[] = {
      {"max_output_tokens", "max_output_tokens"}, {"temperature", "max_temperature"}};
  for (const auto& [name, limit] : kLimits) {
    if (Trait(limit).is_number() && Value(name).is_number() && Value(name) > Trait(limit)) {
      values_[name] = Trait(limit);
      dropped_.push_back({name, DumpJson(Trait(limit))});
    }
  }
  if (Trait("output_room").is_number()) values_["max_output_tokens"] = Trait("output_room");
  if (const Json& most = Trait("max_stops"); most.is_number() && Value("stop").is_array()) {
    auto& stops = values_["stop"].get_ref<Json::array_t&>();
    if (stops.size() > most.get<size_t>()) {
      stops.resize(most.get<size_t>());
      dropped_.push_back({"stop", DumpJson(Value("stop"))});
    }
  }
  if (Value("modalities").is_array()) {
    std::erase_if(values_["modalities"].get_ref<Json::array_t&>(), [&](const Json& modality) {
      const std::string name = modality.get<std::string>();
      const bool is_left_out = !Holds(Trait("modalities"), name);
      if (is_left_out && name != "text") dropped_.push_back({"modalities"});
      return is_left_out;
    });
  }
}

}  // namespace splox::loop

#include <sstream>

#include "base/wording.h"
#include "supervisor/config/tables.h"

namespace splox {
namespace {

const std::vector<std::string> kApis = {"openai-chat", "openai-responses", "anthropic", "gemini",
                                        "script"};

void CheckPrice(const Setting& value) {
  const double price = value.node().value_or(-1.0);
  if (!value.node().is_number() || !(price >= 0 && price <= 1e6)) {
    value.Refuse("must be a number from 0 to 1000000: the US dollars for a million tokens.");
  }
}

void CheckPricesAreWhole(const Setting& table) {
  const toml::table& keys = *table.node().as_table();
  if (keys.contains("input_price") && keys.contains("output_price")) return;
  table.ForEach([&](const std::string& key, const Setting&) {
    if (key.ends_with("_price")) {
      table.Refuse("has " + key + ", so it needs both input_price and output_price.");
    }
  });
}

void CheckModelRule(const Setting& table) {
  const auto flag = [](const Setting& value) { value.Flag(); };
  const auto count = [](const Setting& value) { value.Count(0, INT32_MAX); };
  const auto settings = [](const Setting& value) {
    value.SomeOf({"reasoning", "max_output_tokens", "temperature", "top_p", "top_k", "seed", "stop",
                  "cache_control", "modalities", "tool_choice"});
  };
  table.Read({
      {"context_tokens", [](auto& value) { value.Count(1, INT32_MAX); }},
      {"sees_images", flag},
      {"input_price", CheckPrice},
      {"output_price", CheckPrice},
      {"cache_read_price", CheckPrice},
      {"cache_write_price", CheckPrice},
      {"efforts",
       [](auto& value) {
         value.SomeOf({"none", "minimal", "low", "medium", "high", "xhigh", "max"});
       }},
      {"thinking",
       [](auto& value) {
         value.OneOf({"effort", "budget", "switch", "template"});
       }},
      {"omit", settings},
      {"omit_unless_off", settings},
      {"modalities",
       [](auto& value) {
         value.SomeOf({"text", "image", "audio"});
       }},
      {"max_output_tokens", [](auto& value) { value.Count(1, INT32_MAX); }},
      {"max_temperature", count},
      {"max_stops", count},
      {"token_limit_field",
       [](auto& value) {
         value.OneOf({"max_completion_tokens", "max_tokens"});
       }},
      {"forced_tools", flag},
      {"names_forced_tool", flag},
      {"reasons_with_tools", flag},
      {"images_in_results", flag},
      {"binds_prefix", flag},
      {"signs_calls", flag},
      {"asks_for_usage", flag},
      {"short_call_ids", flag},
      {"user_after_results", flag},
  });
}

}  // namespace

void ReadProvider(const Setting& table, ProviderConfig& provider) {
  provider.is_presumed = false;
  std::string key_env;
  table.Read({
      {"api", [&](auto& value) { provider.api = value.OneOf(kApis); }},
      {"base_url", [&](auto& value) { provider.base_url = value.Text(); }},
      {"api_key_env", [&](auto& value) { key_env = value.Text(); }},
      {"api_key_file", [&](auto& value) { provider.api_key_file = value.Path(); }},
      {"file", [&](auto& value) { provider.file = value.Path(); }},
      {"models", [&](auto& value) { provider.models = value.Texts(); }},
      {"stall_timeout", [&](auto& value) { provider.stall_timeout = value.Seconds(); }},
      {"max_attempts", [&](auto& value) { provider.max_attempts = value.Count(1, 100); }},
  });
  if (!key_env.empty() && !provider.api_key_file.empty()) {
    table.Refuse("has both api_key_env and api_key_file. Keep one.");
  }
  if (!key_env.empty() || !provider.api_key_file.empty()) provider.api_key_env = key_env;
  if (provider.api.empty()) table.Refuse("needs api, one of " + Join(kApis) + ".");
  if (provider.api == "script") {
    provider.api_key_env.clear();
    if (provider.file.empty()) table.Refuse("needs file, the replies to replay.");
  } else if (!provider.base_url.starts_with("http://") &&
             !provider.base_url.starts_with("https://")) {
    table.Refuse("needs a base_url that starts with http:// or https://.");
  }
}

std::string ReadModelRules(const Setting& table) {
  std::multimap<toml::source_position, toml::table> placed;
  table.ForEach([&](const std::string& pattern, const Setting& entry) {
    CheckModelRule(entry);
    CheckPricesAreWhole(entry);
    const auto rule = placed.emplace(entry.node().source().begin, *entry.node().as_table());
    rule->second.insert("match", toml::array{pattern});
  });
  toml::array rules;
  for (auto& [place, rule] : placed) rules.push_back(std::move(rule));
  std::ostringstream json;
  json << toml::json_formatter(rules);
  return json.str();
}

}  // namespace splox

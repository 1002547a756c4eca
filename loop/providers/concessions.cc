#include "loop/providers/concessions.h"

namespace splox::loop {
namespace {

struct Remedy {
  const char* setting;
  const char* words;             // A pattern for the refusal, in lower case.
  const char* change = nullptr;  // Traits, as JSON. Without them the setting is left out.
  const char* instead = "";
};

// The first row that matches and changes the request is used. A refusal often names a second
// setting as its reason, as in "temperature may only be 1 when thinking is enabled". So the rows
// for reasoning as a whole come late.
constexpr Remedy kRemedies[] = {
    {"replay", "reasoning_content.{0,60}(missing|must be passed)|missing.{0,20}reasoning_content",
     R"({"needs_reasoning": true})", "a placeholder where reasoning is missing"},
    {"replay", "missing.{0,20}thought.?signature", R"({"signs_calls": true})",
     "a placeholder where a signature is missing"},
    {"include", R"(encrypted content is not supported|param=include|\Winclude['"`])",
     R"({"refused": ["include", "replay"]})"},
    {"thinking.block_binding", "block_binding\\W+extra|anthropic-beta",
     R"({"binds_prefix": false})"},
    {"replay",
     "signature|encrypted.content|redacted_thinking|thinking.? blocks?|item with id|"
     "of type '\\w+' was provided without|reasoning_(content|details)|messages.{0,60}reasoning"},
    {"messages", "roles must alternate|successive user|role 'user' after role 'tool'",
     R"({"alternates_roles": true, "user_after_results": false})", "roles that alternate"},
    {"reasoning.summary", "reasoning.summar"},
    {"thinking.display", "thinking.{0,20}display"},
    {"stream_options", "stream_options|include_usage", R"({"asks_for_usage": false})"},
    {"cache_control", "cache_control|prompt caching"},
    {"tool_choice", "tool.?choice|function.?calling.?(config|mode)"},
    {"top_p", "top_?p\\b"},
    {"top_k", "top_?k\\b"},
    {"temperature", "temperature"},
    {"seed", "\\bseed\\b"},
    {"stop", "\\bstop(_?sequences)?\\b"},
    {"modalities", "modalit"},
    {"reasoning", "adaptive thinking is not supported|tag 'adaptive'", R"({"thinking": "budget"})",
     "a budget of thinking tokens"},
    {"reasoning", "thinking.type.enabled.{0,20}not supported",
     R"({"thinking": "effort", "efforts": ["low", "medium", "high", "max"]})", "an effort"},
    {"reasoning", "tools with reasoning_effort",
     R"({"reasons_with_tools": false, "efforts": ["none"]})", "none"},
    {"reasoning", "reasoning|think|effort|budget"},
    {"max_completion_tokens", "max_completion_tokens", R"({"token_limit_field": "max_tokens"})",
     "max_tokens"},
    {"max_tokens", "max_tokens.{0,100}max_completion_tokens|unsupported.{0,20}max_tokens",
     R"({"token_limit_field": "max_completion_tokens"})", "max_completion_tokens"},
    {"max_output_tokens", "(unsupported|unknown) parameter\\W+max_output_tokens"},
};

constexpr const char* kHighestOutputLimit[] = {
    R"(> (\d+), which is the maximum allowed number of output)",
    R"(at most (\d+) completion tokens)",
    R"(range of max_tokens (?:is|should be) \[1, ?(\d+))",
    R"(max_\w*tokens\W+must be less than or equal to \W?(\d+))",
    R"(maximum tokens you requested exceeds the model limit of (\d+))",
    R"(max_\w*tokens=\d+ ?cannot be greater than \D+(\d+))",
    R"(does not support max tokens > (\d+))"};
constexpr const char* kOutputLimitBound[] = {
    R"(maxoutputtokens value.{0,80} to (\d+) \(exclusive)"};

// Returns the efforts that a refusal offers, as in "Supported values are: 'low' and 'high'".
Json OfferedEfforts(const ProviderFailure& failure) {
  Json efforts = Json::array();
  for (const std::string_view effort : kEfforts) {
    const std::string words = "(effort|think).*(supported (values|levels)|one of|should be).*\\b" +
                              std::string(effort) + "\\b";
    if (failure.Says(words)) efforts.push_back(effort);
  }
  return efforts;
}

}  // namespace

std::optional<DroppedSetting> Concessions::LowerOutputLimit(const ProviderFailure& failure,
                                                            const ChangesRequest& changes_request) {
  const uint64_t bound = failure.Number(kOutputLimitBound);
  const uint64_t most = bound > 0 ? bound - 1 : failure.Number(kHighestOutputLimit);
  if (most == 0 || !Adopt({{"max_output_tokens", most}}, changes_request)) return std::nullopt;
  return DroppedSetting{"max_output_tokens", std::to_string(most)};
}

std::optional<DroppedSetting> Concessions::GiveUpSetting(const ProviderFailure& failure,
                                                         const ChangesRequest& changes_request) {
  if (!failure.BlamesRequest()) return std::nullopt;
  if (const Json efforts = OfferedEfforts(failure);
      !efforts.empty() && Adopt({{"efforts", efforts}}, changes_request)) {
    return DroppedSetting{"reasoning", "the nearest of " + DumpJson(efforts)};
  }
  for (size_t row = 0; row < std::size(kRemedies); ++row) {
    const auto& [setting, words, change, instead] = kRemedies[row];
    if (used_rows_.contains(row) || !failure.Says(words)) continue;
    const Json traits =
        change == nullptr ? Json{{"refused", Json::array({setting})}} : ParseJson(change);
    if (!Adopt(traits, changes_request)) continue;
    used_rows_.insert(row);
    return DroppedSetting{setting, instead};
  }
  return std::nullopt;
}

bool Concessions::Adopt(const Json& change, const ChangesRequest& changes_request) {
  Json changed = traits_;
  changed.update(change);
  if (change.contains("refused")) {
    for (const Json& earlier : Member(traits_, "refused")) changed["refused"].push_back(earlier);
  }
  if (!changes_request(changed)) return false;
  traits_ = std::move(changed);
  return true;
}

}  // namespace splox::loop

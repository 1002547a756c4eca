#include "loop/answer_schema.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "loop/history.h"
#include "loop/json.h"

namespace splox::loop {
namespace {

constexpr size_t kMostShownBytes = 200;

std::string Shown(const Json& value) { return KeepBothEnds(DumpJson(value), kMostShownBytes); }

bool HasType(const Json& value, const Json& type) {
  if (type.is_array()) {
    return std::any_of(type.begin(), type.end(), [&](auto& one) { return HasType(value, one); });
  }
  // An integer beyond 64 bits is held as its text.
  const bool is_long_integer = value.is_binary();
  if (type == "number") return value.is_number() || is_long_integer;
  if (type != "integer") return type == value.type_name();
  return is_long_integer || (value.is_number() && std::fmod(value.get<double>(), 1) == 0);
}

std::string CheckBounds(const Json& amount, const Json& schema, const char* least, const char* most,
                        const char* unit) {
  if (const Json& bound = Member(schema, least); bound.is_number() && amount < bound) {
    return "must be at least " + DumpJson(bound) + unit + ", and is " + DumpJson(amount);
  }
  if (const Json& bound = Member(schema, most); bound.is_number() && amount > bound) {
    return "must be at most " + DumpJson(bound) + unit + ", and is " + DumpJson(amount);
  }
  return "";
}

// What is wrong with the value itself, whatever it holds.
std::string CheckAlone(const Json& value, const Json& schema) {
  if (const Json& type = Member(schema, "type"); !type.is_null() && !HasType(value, type)) {
    return "must have the type " + DumpJson(type) + ", and is " + Shown(value);
  }
  if (schema.contains("const") && value != schema.at("const")) {
    return "must be " + DumpJson(schema.at("const")) + ", and is " + Shown(value);
  }
  if (const Json& choices = Member(schema, "enum");
      choices.is_array() && std::find(choices.begin(), choices.end(), value) == choices.end()) {
    return "must be one of " + DumpJson(choices) + ", and is " + Shown(value);
  }
  if (value.is_number()) return CheckBounds(value, schema, "minimum", "maximum", "");
  if (value.is_array())
    return CheckBounds(value.size(), schema, "minItems", "maxItems", " items long");
  if (!value.is_string()) return "";
  const auto begins_character = [](char byte) { return (byte & 0xc0) != 0x80; };
  const auto length = std::ranges::count_if(value.get_ref<const std::string&>(), begins_character);
  return CheckBounds(length, schema, "minLength", "maxLength", " characters long");
}

std::string Check(const Json& value, const Json& schema, const std::string& path);

std::string CheckMembers(const Json& object, const Json& schema, const std::string& path) {
  for (const Json& name : Member(schema, "required")) {
    if (name.is_string() && !object.contains(name)) return path + " lacks " + DumpJson(name);
  }
  for (const auto& member : object.items()) {
    const Json& own = Member(Member(schema, "properties"), member.key());
    const Json& rule = own.is_null() ? Member(schema, "additionalProperties") : own;
    std::string problem = Check(member.value(), rule, path + "." + member.key());
    if (!problem.empty()) return problem;
  }
  return "";
}

std::string Check(const Json& value, const Json& schema, const std::string& path) {
  if (schema == false) return path + " is not allowed";
  if (!schema.is_object()) return "";
  if (const std::string problem = CheckAlone(value, schema); !problem.empty()) {
    return path + " " + problem;
  }
  const auto fits = [&](const Json& form) { return Check(value, form, path).empty(); };
  if (const Json& forms = Member(schema, "anyOf");
      forms.is_array() && std::none_of(forms.begin(), forms.end(), fits)) {
    return path + " has none of the forms in anyOf";
  }
  if (value.is_object()) return CheckMembers(value, schema, path);
  for (size_t i = 0; value.is_array() && i < value.size(); ++i) {
    std::string problem =
        Check(value[i], Member(schema, "items"), path + "[" + std::to_string(i) + "]");
    if (!problem.empty()) return problem;
  }
  return "";
}

std::string_view Between(std::string_view text, size_t from, size_t until) {
  const bool is_found = from != std::string_view::npos && until != std::string_view::npos;
  return is_found && from <= until ? text.substr(from, until + 1 - from) : "";
}

// Models often put a code fence, or a sentence, around the JSON.
std::optional<Json> FindValue(std::string_view answer) {
  const size_t fence = answer.find("```");
  const std::string_view places[] = {
      answer, Between(answer, answer.find('\n', fence), answer.rfind("\n```")),
      Between(answer, answer.find('{'), answer.rfind('}')),
      Between(answer, answer.find('['), answer.rfind(']'))};
  for (const std::string_view place : places) {
    try {
      return ParseJson(place);
    } catch (const JsonError&) {
      continue;
    }
  }
  return std::nullopt;
}

}  // namespace

CheckedAnswer CheckAnswer(std::string_view answer, std::string_view schema) {
  const std::optional<Json> value = FindValue(answer);
  if (!value) return {.problem = "the answer is not valid JSON"};
  return {DumpJson(*value), Check(*value, ParseJson(schema), "answer")};
}

std::string SchemaInstruction(std::string_view schema) {
  return "# Your final answer\n\nA program reads your final answer. Write only JSON that matches "
         "this schema:\n\n" +
         std::string(schema);
}

std::string SchemaCorrection(std::string_view problem) {
  return "Your answer does not match its schema: " + std::string(problem) +
         ". Answer again, with only the corrected JSON.";
}

}  // namespace splox::loop

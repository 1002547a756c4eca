#include "loop/schema_check.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "loop/exact_number.h"
#include "loop/history.h"
#include "loop/pattern.h"

namespace splox::loop {
namespace {

// A check is bounded, because one event loop serves every run and a schema's references can make a
// check endless.
constexpr std::chrono::seconds kLongestCheck(2);
constexpr int kDeepestCheck = 600;

constexpr const char* kUncheckedKeywords[] = {"unevaluatedProperties", "unevaluatedItems",
                                              "$dynamicRef", "$recursiveRef"};

constexpr size_t kMostShownBytes = 200;

std::string Shown(const Json& value) { return KeepBothEnds(DumpJson(value), kMostShownBytes); }

bool HasType(const Json& value, const Json& type) {
  if (type.is_array()) {
    return std::any_of(type.begin(), type.end(), [&](auto& one) { return HasType(value, one); });
  }
  if (type == "number") return IsNumber(value);
  if (type != "integer") return type == value.type_name();
  return value.is_number_float() ? std::fmod(value.get<double>(), 1) == 0 : IsNumber(value);
}

std::string CheckBounds(const Json& amount, const Json& schema, const char* least, const char* most,
                        const char* unit) {
  if (const Json& bound = Member(schema, least);
      IsNumber(bound) && CompareNumbers(amount, bound) < 0) {
    return "must be at least " + DumpJson(bound) + unit + ", and is " + DumpJson(amount);
  }
  if (const Json& bound = Member(schema, most);
      IsNumber(bound) && CompareNumbers(amount, bound) > 0) {
    return "must be at most " + DumpJson(bound) + unit + ", and is " + DumpJson(amount);
  }
  return "";
}

[[noreturn]] void FailToCheck(const std::string& why) {
  throw std::runtime_error("the answer cannot be checked, since its schema " + why + ".");
}

std::string CheckNumber(const Json& value, const Json& schema) {
  if (const Json& bound = Member(schema, "exclusiveMinimum");
      IsNumber(bound) && CompareNumbers(value, bound) <= 0) {
    return "must be more than " + DumpJson(bound) + ", and is " + Shown(value);
  }
  if (const Json& bound = Member(schema, "exclusiveMaximum");
      IsNumber(bound) && CompareNumbers(value, bound) >= 0) {
    return "must be less than " + DumpJson(bound) + ", and is " + Shown(value);
  }
  if (const Json& step = Member(schema, "multipleOf");
      IsNumber(step) && CompareNumbers(step, 0) > 0 && !IsMultiple(value, step)) {
    return "must be a multiple of " + DumpJson(step) + ", and is " + Shown(value);
  }
  return CheckBounds(value, schema, "minimum", "maximum", "");
}

// Equal values give the same text, whatever the order of their members.
std::string Canonical(const Json& value) {
  if (IsNumber(value)) return CanonicalNumber(value);
  if (!value.is_structured()) return DumpJson(value);
  std::vector<std::string> parts;
  for (const auto& part : value.items())
    parts.push_back(DumpJson(Json(part.key())) + Canonical(part.value()));
  std::ranges::sort(parts);
  std::string text = value.type_name();
  for (const std::string& part : parts) text += part + ",";
  return text + ";";
}

// Checks the value itself, without its members or items.
std::string CheckAlone(const Json& value, const Json& schema) {
  if (const Json& type = Member(schema, "type"); !type.is_null() && !HasType(value, type)) {
    return "must have the type " + DumpJson(type) + ", and is " + Shown(value);
  }
  if (schema.contains("const") && Canonical(schema.at("const")) != Canonical(value)) {
    return "must be " + DumpJson(schema.at("const")) + ", and is " + Shown(value);
  }
  if (const Json& choices = Member(schema, "enum"); choices.is_array()) {
    const std::string text = Canonical(value);
    if (std::none_of(choices.begin(), choices.end(),
                     [&](const Json& choice) { return Canonical(choice) == text; })) {
      return "must be one of " + DumpJson(choices) + ", and is " + Shown(value);
    }
  }
  if (HasType(value, "number")) return CheckNumber(value, schema);
  if (value.is_array())
    return CheckBounds(value.size(), schema, "minItems", "maxItems", " items long");
  if (value.is_object()) {
    return CheckBounds(value.size(), schema, "minProperties", "maxProperties", " members long");
  }
  if (!value.is_string()) return "";
  const auto length = CountCharacters(value.get_ref<const std::string&>());
  return CheckBounds(length, schema, "minLength", "maxLength", " characters long");
}

// Each method leaves the first fault in `fault_`, and returns whether there was none.
class SchemaCheck {
 public:
  explicit SchemaCheck(const Json& root) : root_(root) {}

  const std::string& fault() const { return fault_; }

  bool Fits(const Json& value, const Json& schema, const std::string& path) {
    if (schema == false) return Fault(path + " is not allowed");
    if (!schema.is_object()) return true;
    if (std::chrono::steady_clock::now() > deadline_) FailToCheck("takes too long to apply");
    if (++depth_ > kDeepestCheck) FailToCheck("refers to itself without end");
    for (const char* keyword : kUncheckedKeywords) {
      if (schema.contains(keyword))
        FailToCheck(std::string("has ") + keyword + ", which the node does not support");
    }
    const std::string own = CheckAlone(value, schema);
    const bool fits = (own.empty() || Fault(path + " " + own)) && FitsParts(value, schema, path) &&
                      FitsForms(value, schema, path);
    --depth_;
    return fits;
  }

 private:
  bool Fault(std::string text) {
    fault_ = std::move(text);
    return false;
  }

  const Json& Resolve(const std::string& reference) const {
    try {
      if (reference.starts_with('#')) return root_.at(Json::json_pointer(reference.substr(1)));
    } catch (const Json::exception&) {
      FailToCheck("lacks the part " + reference + " that it refers to");
    }
    FailToCheck("refers to " + reference + ", and only references that start with # are followed");
  }

  // The keywords that apply other schemas to the same value.
  bool FitsForms(const Json& value, const Json& schema, const std::string& path) {
    const auto fits = [&](const Json& form) { return Fits(value, form, path); };
    const Json &all = Member(schema, "allOf"), &any = Member(schema, "anyOf"),
               &one = Member(schema, "oneOf");
    if (schema.contains("$ref") && !fits(Resolve(TextMember(schema, "$ref")))) return false;
    if (!std::all_of(all.begin(), all.end(), fits)) return false;
    if (any.is_array() && std::none_of(any.begin(), any.end(), fits)) {
      return Fault(path + " has none of the forms in anyOf");
    }
    if (one.is_array() && std::count_if(one.begin(), one.end(), fits) != 1) {
      return Fault(path + " must have exactly one of the forms in oneOf");
    }
    if (schema.contains("not") && fits(schema.at("not"))) {
      return Fault(path + " has the form that not forbids");
    }
    return !schema.contains("if") || fits(Member(schema, fits(schema.at("if")) ? "then" : "else"));
  }

  bool FitsParts(const Json& value, const Json& schema, const std::string& path) {
    if (value.is_object())
      return HasNeeded(value, schema, path) && FitsMembers(value, schema, path);
    if (value.is_array()) return FitsItems(value, schema, path) && FitsAsASet(value, schema, path);
    const Json& pattern = Member(schema, "pattern");
    if (!value.is_string() || !pattern.is_string()) return true;
    return MatchesPattern(pattern.get<std::string>(), value.get_ref<const std::string&>(),
                          deadline_) ||
           Fault(path + " must match the pattern " + DumpJson(pattern) + ", and is " +
                 Shown(value));
  }

  bool HasAll(const Json& object, const Json& names, const std::string& path) {
    for (const Json& name : names) {
      if (name.is_string() && !object.contains(name))
        return Fault(path + " lacks " + DumpJson(name));
    }
    return true;
  }

  bool HasNeeded(const Json& object, const Json& schema, const std::string& path) {
    for (const char* keyword : {"dependentRequired", "dependentSchemas", "dependencies"}) {
      for (const auto& rule : Member(schema, keyword).items()) {
        if (!object.contains(rule.key())) continue;
        const Json& needed = rule.value();
        if (!(needed.is_array() ? HasAll(object, needed, path) : Fits(object, needed, path)))
          return false;
      }
    }
    return HasAll(object, Member(schema, "required"), path);
  }

  bool FitsMembers(const Json& object, const Json& schema, const std::string& path) {
    for (const auto& member : object.items()) {
      const std::string place = path + "." + member.key();
      if (!Fits(member.key(), Member(schema, "propertyNames"), "the name of " + place))
        return false;
      const Json& own = Member(Member(schema, "properties"), member.key());
      if (!Fits(member.value(), own, place)) return false;
      bool is_known = !own.is_null();
      for (const auto& rule : Member(schema, "patternProperties").items()) {
        if (!MatchesPattern(rule.key(), member.key(), deadline_)) continue;
        if (!Fits(member.value(), rule.value(), place)) return false;
        is_known = true;
      }
      if (!is_known && !Fits(member.value(), Member(schema, "additionalProperties"), place))
        return false;
    }
    return true;
  }

  bool FitsItems(const Json& array, const Json& schema, const std::string& path) {
    const bool is_draft_7 = Member(schema, "items").is_array();
    const Json& first = Member(schema, is_draft_7 ? "items" : "prefixItems");
    const Json& rest = Member(schema, is_draft_7 ? "additionalItems" : "items");
    for (size_t i = 0; i < array.size(); ++i) {
      const Json& rule = first.is_array() && i < first.size() ? first[i] : rest;
      if (!Fits(array[i], rule, path + "[" + std::to_string(i) + "]")) return false;
    }
    return true;
  }

  bool FitsAsASet(const Json& array, const Json& schema, const std::string& path) {
    if (std::set<std::string> seen; Member(schema, "uniqueItems") == true) {
      for (const Json& item : array) {
        if (!seen.insert(Canonical(item)).second)
          return Fault(path + " has " + Shown(item) + " twice");
      }
    }
    if (!schema.contains("contains")) return true;
    const auto fits = [&](const Json& item) { return Fits(item, schema.at("contains"), path); };
    const auto count = std::count_if(array.begin(), array.end(), fits);
    if (count == 0 && !schema.contains("minContains"))
      return Fault(path + " has no item of the form in contains");
    const std::string problem = CheckBounds(count, schema, "minContains", "maxContains", "");
    return problem.empty() ||
           Fault("the number of items of " + path + " with the form in contains " + problem);
  }

  const Json& root_;
  const std::chrono::steady_clock::time_point deadline_ =
      std::chrono::steady_clock::now() + kLongestCheck;
  int depth_ = 0;
  std::string fault_;
};

}  // namespace

std::string FindSchemaFault(const Json& value, const Json& schema) {
  SchemaCheck check(schema);
  return check.Fits(value, schema, "answer") ? "" : check.fault();
}

}  // namespace splox::loop

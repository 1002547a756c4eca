#include "supervisor/tools/arguments.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <ctime>
#include <nlohmann/json.hpp>

#include "base/ascii.h"
#include "base/errors.h"
#include "base/wording.h"

namespace splox {
namespace {

constexpr size_t kMostProblems = 8;
constexpr size_t kLongestValueShown = 60;

// Names that callers are known to use for an argument, and that are too unlike it for a guess.
constexpr struct {
  std::string_view tool, given, meant;
} kMistakenNames[] = {
    {"compute_edit", "old", "old_string"},         {"compute_edit", "new", "new_string"},
    {"compute_read_file", "offset", "start_line"}, {"compute_read_file", "limit", "num_lines"},
    {"compute_job", "operation_id", "job"},
};

const Json& Member(const Json& schema, const char* key) {
  static const Json kAbsent;
  const auto found = schema.find(key);
  return found == schema.end() ? kAbsent : *found;
}

bool HasType(const Json& value, const Json& type) {
  if (type == "integer")
    return value.is_number() && std::trunc(value.get<double>()) == value.get<double>();
  return type == value.type_name();
}

// Takes at most the length of the value's text from `room`, and gives up once none is left.
bool MayFit(const Json& value, ptrdiff_t& room) {
  room -= value.is_string() ? std::ssize(value.get_ref<const std::string&>()) + 2 : 1;
  const auto fits = [&](const Json& part) { return MayFit(part, room); };
  return room >= 0 && (value.is_primitive() || std::all_of(value.begin(), value.end(), fits));
}

std::string Shown(const Json& value) {
  ptrdiff_t room = kLongestValueShown;
  std::string text = MayFit(value, room) ? Dump(value) : "";
  if (!text.empty() && text.size() <= kLongestValueShown) return text;
  return std::string("this long ") + value.type_name();
}

// Such as "string or null".
std::string Expected(const Json& schema) {
  if (schema.contains("enum")) return "one of " + Dump(schema["enum"]);
  std::string expected;
  const auto add = [&](const std::string& one) {
    expected += (expected.empty() ? "" : " or ") + one;
  };
  for (const Json& option : Member(schema, "anyOf")) add(Expected(option));
  for (const Json& type : Member(schema, "type")) add(type.get<std::string>());
  return expected;
}

std::vector<std::string> Keys(const Json& object) {
  std::vector<std::string> keys;
  for (const auto& entry : object.items()) keys.push_back(entry.key());
  return keys;
}

// The size of a number as `digits` times ten to the power of `exponent`.
struct DecimalParts {
  uint64_t digits = 0;
  int exponent = 0;
};

// Uses the shortest decimal that stands for the number, so 0.3 is exactly three tenths.
DecimalParts SplitDecimal(const Json& number) {
  if (number.is_number_unsigned()) return {number.get<uint64_t>()};
  if (number.is_number_integer()) {
    return {static_cast<uint64_t>(std::abs(number.get<long double>()))};
  }
  std::array<char, 32> buffer{};
  std::to_chars(buffer.begin(), buffer.end(), std::abs(number.get<double>()),
                std::chars_format::scientific);
  std::string text = buffer.data();  // Such as 3.5e-01.
  std::erase(text, '.');
  const size_t mark = text.find('e');
  return {std::stoull(text), std::stoi(text.substr(mark + 1)) - static_cast<int>(mark - 1)};
}

// Divides the decimals exactly. The parser has rounded any integer beyond 64 bits, so such a value
// cannot be judged here, and is left for the tool to check.
bool MayBeMultiple(const Json& value, const Json& step) {
  if (value.is_number_float() && std::abs(value.get<double>()) >= 0x1p63) return true;
  auto [digits, exponent] = SplitDecimal(value);
  const DecimalParts divisor = SplitDecimal(step);
  for (; exponent < divisor.exponent; ++exponent, digits /= 10) {
    if (digits % 10 != 0) return false;
  }
  __uint128_t remainder = digits % divisor.digits;
  for (; exponent > divisor.exponent; --exponent) remainder = remainder * 10 % divisor.digits;
  return remainder == 0;
}

// An amount of this thread's processor time, so that a busy machine refuses no good arguments.
class CheckBudget {
 public:
  explicit CheckBudget(std::chrono::nanoseconds amount)
      : end_(ThreadTime() + amount), next_look_(Clock::now() + amount) {}

  // The processor's time takes a system call to read, and passes no faster than the clock's.
  bool IsSpent() {
    if (Clock::now() < next_look_) return false;
    const std::chrono::nanoseconds left = end_ - ThreadTime();
    next_look_ = Clock::now() + left;
    return left.count() <= 0;
  }

 private:
  using Clock = std::chrono::steady_clock;

  static std::chrono::nanoseconds ThreadTime() {
    timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }

  std::chrono::nanoseconds end_;
  Clock::time_point next_look_;
};

class Checker {
 public:
  explicit Checker(CheckBudget& budget) : budget_(budget) {}

  std::vector<std::string> problems;

  void Check(const Json& schema, const Json& value, const std::string& path) {
    if (budget_.IsSpent()) Fail("the arguments have too many parts to check");
    if (problems.size() >= kMostProblems) return;
    if (!FitsType(schema, value)) return Refuse(path, Expected(schema), value);
    if (schema.contains("anyOf")) CheckOptions(schema, value, path);
    if (value.is_number()) CheckBounds(schema, value, path);
    if (value.is_array()) CheckArray(schema, value, path);
    if (value.is_object()) CheckObject(schema, value, path);
  }

 private:
  static bool FitsType(const Json& schema, const Json& value) {
    const auto fits = [&](const Json& type) { return HasType(value, type); };
    const Json& types = Member(schema, "type");
    const Json& choices = Member(schema, "enum");
    return (types.is_null() || std::any_of(types.begin(), types.end(), fits)) &&
           (choices.is_null() || std::count(choices.begin(), choices.end(), value) > 0);
  }

  void Refuse(const std::string& path, const std::string& expected, const Json& value) {
    problems.push_back((path.empty() ? "The arguments" : Quoted(path)) + " must be " + expected +
                       ", not " + Shown(value) + ".");
  }

  void CheckOptions(const Json& schema, const Json& value, const std::string& path) {
    std::vector<std::string> nearest;  // Those of an option that has the right type.
    for (const Json& option : schema["anyOf"]) {
      Checker trial(budget_);
      trial.Check(option, value, path);
      if (trial.problems.empty()) return;
      if (FitsType(option, value)) nearest = std::move(trial.problems);
    }
    if (nearest.empty()) Refuse(path, Expected(schema), value);
    problems.insert(problems.end(), nearest.begin(), nearest.end());
  }

  void CheckBounds(const Json& schema, const Json& value, const std::string& path) {
    const auto check = [&](const char* key, const char* words, auto holds) {
      const Json& bound = Member(schema, key);
      // A long double holds every 64-bit integer exactly, signed or not.
      if (bound.is_number() && !holds(value.get<long double>(), bound.get<long double>())) {
        Refuse(path, words + Dump(bound), value);
      }
    };
    check("minimum", "at least ", std::greater_equal());
    check("exclusiveMinimum", "above ", std::greater());
    check("maximum", "at most ", std::less_equal());
    check("exclusiveMaximum", "below ", std::less());
    const Json& step = Member(schema, "multipleOf");
    if (step.is_number() && step.get<double>() > 0 && !MayBeMultiple(value, step)) {
      Refuse(path, "a multiple of " + Dump(step), value);
    }
  }

  void CheckArray(const Json& schema, const Json& array, const std::string& path) {
    const size_t least = schema.value("minItems", size_t{0});
    const size_t most = schema.value("maxItems", array.size());
    if (array.size() < least) Refuse(path, "at least " + std::to_string(least) + " items", array);
    if (array.size() > most) Refuse(path, "at most " + std::to_string(most) + " items", array);
    const Json& prefix = Member(schema, "prefixItems");
    for (size_t i = 0; i < array.size(); ++i) {
      const Json& item = i < prefix.size() ? prefix.at(i) : Member(schema, "items");
      if (item.is_object()) Check(item, array[i], path + "[" + std::to_string(i) + "]");
    }
  }

  void CheckObject(const Json& schema, const Json& object, const std::string& path) {
    const std::string prefix = path.empty() ? "" : path + ".";
    const Json& properties = Member(schema, "properties");
    const Json& others = Member(schema, "additionalProperties");
    for (const auto& [key, value] : object.items()) {
      // An MCP server's patterns are left for it to check.
      if (!properties.contains(key) && schema.contains("patternProperties")) continue;
      const Json& property = properties.contains(key) ? properties[key] : others;
      if (property.is_object()) Check(property, value, prefix + Abbreviate(key));
      if (property != false || problems.size() >= kMostProblems) continue;
      problems.push_back(Quoted(prefix + key) + " is unknown." + Suggestion(key, Keys(properties)));
    }
    for (const Json& required : Member(schema, "required")) {
      const auto& key = required.get_ref<const std::string&>();
      if (object.contains(key) || problems.size() >= kMostProblems) continue;
      problems.push_back(Quoted(prefix + key) + " is required.");
    }
  }

  CheckBudget& budget_;
};

// Unlike the checker, this follows "$ref": an MCP server that checks what lies behind one would
// refuse the null.
class NullRemover {
 public:
  explicit NullRemover(const Json& root) : root_(root) {}

  std::string Remove(const Json& given, std::string_view value) {
    if (budget_.IsSpent()) Fail("the arguments have too many parts to check");
    const bool is_object = value.starts_with('{');
    if ((!is_object && !value.starts_with('[')) || value.find("null") == std::string_view::npos)
      return std::string(value);
    const Json& schema = Resolve(given);
    const char* key = is_object ? "properties" : "items";
    if (Member(schema, key).is_object())
      return is_object ? RemoveFromObject(schema, value) : RemoveFromArray(schema, value);
    // Of several options, one that admits the value as it is comes first. Otherwise the first that
    // admits it without its nulls is taken.
    std::optional<std::string> first;
    for (const Json& choice : Member(schema, schema.contains("oneOf") ? "oneOf" : "anyOf")) {
      const Json& option = Resolve(choice);
      if (!Member(option, key).is_object()) continue;
      std::string changed = Remove(option, value);
      if (Admits(option, ParseJson(value))) return changed;
      if (!first && Admits(option, ParseJson(changed))) first = std::move(changed);
    }
    return first.value_or(std::string(value));
  }

 private:
  static constexpr int kDeepestOption = 8;

  // Returns what a "$ref" within the tool's schema points to, or else the schema itself.
  const Json& Resolve(const Json& schema) const {
    const Json& target = Member(schema, "$ref");
    if (!target.is_string() || !target.get_ref<const std::string&>().starts_with('#'))
      return schema;
    try {
      return root_.at(Json::json_pointer(target.get<std::string>().substr(1)));
    } catch (const Json::exception&) {
      return schema;
    }
  }

  bool Admits(const Json& schema, const Json& value) {
    Checker trial(budget_);
    trial.Check(schema, value, "");
    return trial.problems.empty();
  }

  // Whether null is a value of its own. Where any value will do, it is unless there is a default.
  bool TakesNull(const Json& given, int depth = 0) {
    if (budget_.IsSpent()) Fail("the arguments have too many parts to check");
    const Json& schema = Resolve(given);
    if (depth == kDeepestOption || Member(schema, "nullable") == true) return true;
    if (schema.contains("const")) return schema["const"].is_null();
    if (schema.contains("type") || schema.contains("enum")) return Admits(schema, Json());
    const auto takes_null = [&](const Json& option) { return TakesNull(option, depth + 1); };
    for (const char* key : {"anyOf", "oneOf"}) {
      if (schema.contains(key))
        return std::any_of(schema[key].begin(), schema[key].end(), takes_null);
    }
    const Json& all = Member(schema, "allOf");
    if (!all.is_null()) return std::all_of(all.begin(), all.end(), takes_null);
    return Member(given, "default").is_null();
  }

  std::string RemoveFromObject(const Json& schema, std::string_view object) {
    const Json& required = Member(schema, "required");
    const std::vector<std::string_view> parts = ElementTexts(object);  // Keys and values in turn.
    std::vector<std::string> members;
    for (size_t i = 0; i + 1 < parts.size(); i += 2) {
      const std::string key = ParseJson(parts[i]);
      const Json& property = Member(schema["properties"], key.c_str());
      const bool means_default = parts[i + 1] == "null" && property.is_object() &&
                                 std::count(required.begin(), required.end(), key) == 0 &&
                                 !TakesNull(property);
      if (means_default) continue;
      members.push_back(std::string(parts[i]) + ":" + Remove(property, parts[i + 1]));
    }
    return "{" + Join(members, ",") + "}";
  }

  std::string RemoveFromArray(const Json& schema, std::string_view array) {
    std::vector<std::string> elements;
    for (const std::string_view element : ElementTexts(array))
      elements.push_back(Remove(schema["items"], element));
    return "[" + Join(elements, ",") + "]";
  }

  const Json& root_;
  CheckBudget budget_{std::chrono::seconds(2)};
};

}  // namespace

std::string WithoutNullOptions(const Tool& tool, std::string_view arguments) {
  return NullRemover(*tool.schema).Remove(*tool.schema, TrimmedView(arguments));
}

std::optional<std::string> FindProblem(const Tool& tool, const Json& arguments,
                                       std::chrono::milliseconds longest) {
  CheckBudget budget(longest);
  Checker checker(budget);
  checker.Check(*tool.schema, arguments, "");
  if (checker.problems.empty()) return std::nullopt;
  std::string message;
  for (const std::string& problem : checker.problems) message += problem + " ";
  for (const auto& [name, given, meant] : kMistakenNames) {
    if (name == tool.name && arguments.contains(given))
      message += "Write " + Quoted(meant) + " in place of " + Quoted(given) + ". ";
  }
  const std::string parameters = Join(Keys(Member(*tool.schema, "properties")));
  return message + tool.name + " takes " + (parameters.empty() ? "no arguments" : parameters) + ".";
}

bool IsLongerThan(const Json& value, size_t bytes) {
  auto room = static_cast<ptrdiff_t>(bytes);
  return !MayFit(value, room);
}

void FillDefaults(const Tool& tool, Json& arguments) {
  for (const auto& [key, property] : Member(*tool.schema, "properties").items()) {
    if (!arguments.contains(key)) arguments[key] = Member(property, "default");
  }
}

}  // namespace splox

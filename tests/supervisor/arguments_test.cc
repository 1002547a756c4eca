#include "supervisor/tools/arguments.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "base/wording.h"

namespace splox {
namespace {

// A tool with the one required parameter `x`.
Tool Taking(const std::string& schema) {
  return {.name = "t",
          .schema = std::make_shared<const Json>(
              ParseJson(R"({"type": "object", "additionalProperties": false, "required": ["x"],
                            "properties": {"x": )" +
                        schema + "}}"))};
}

std::string Problem(const std::string& schema, const std::string& arguments) {
  return FindProblem(Taking(schema), ParseJson(arguments)).value_or("");
}

TEST(ArgumentsTest, EachKeywordAcceptsWhatFitsAndNamesWhatDoesNot) {
  const struct {
    std::string schema, good, bad, said;
  } cases[] = {
      {R"({"type": "integer"})", "2.0", "2.5", R"("x" must be integer, not 2.5.)"},
      {R"({"type": "number"})", "2", "true", R"("x" must be number, not true.)"},
      {R"({"type": ["string", "null"]})", "null", "1", R"("x" must be string or null, not 1.)"},
      {R"({"enum": [1, "a"]})", "1", "true", R"("x" must be one of [1,"a"], not true.)"},
      {R"({"minimum": 0})", "0", "-1", R"("x" must be at least 0, not -1.)"},
      {R"({"exclusiveMinimum": 0})", "0.1", "0", R"("x" must be above 0, not 0.)"},
      {R"({"maximum": 5})", "5", "6", R"("x" must be at most 5, not 6.)"},
      {R"({"maximum": -1})", "-1", "18446744073709551615",
       R"("x" must be at most -1, not 18446744073709551615.)"},
      {R"({"exclusiveMaximum": 5})", "4.9", "5", R"("x" must be below 5, not 5.)"},
      {R"({"multipleOf": 5})", "-15", "16", R"("x" must be a multiple of 5, not 16.)"},
      {R"({"multipleOf": 0.1})", "0.3", "0.35", R"("x" must be a multiple of 0.1, not 0.35.)"},
      {R"({"multipleOf": 0.25})", "3", "0.3", R"("x" must be a multiple of 0.25, not 0.3.)"},
      {R"({"multipleOf": 1e2})", "0", "250", R"("x" must be a multiple of 100.0, not 250.)"},
      {R"({"multipleOf": 1e2})", "300", "1e-300",
       R"("x" must be a multiple of 100.0, not 1e-300.)"},
      {R"({"multipleOf": 2})", "9007199254740994", "9007199254740993",
       R"("x" must be a multiple of 2, not 9007199254740993.)"},
      {R"({"multipleOf": 3})", "300000000000000000000003", "4.0",
       R"("x" must be a multiple of 3, not 4.0.)"},
      {R"({"minItems": 1})", "[0]", "[]", R"("x" must be at least 1 items, not [].)"},
      {R"({"maxItems": 1})", "[0]", "[0,0]", R"("x" must be at most 1 items, not [0,0].)"},
      {R"({"items": {"type": "null"}})", "[null]", "[null,1]", R"("x[1]" must be null, not 1.)"},
      {R"({"prefixItems": [{"type": "null"}]})", "[null,1]", "[1]",
       R"("x[0]" must be null, not 1.)"},
      {R"({"additionalProperties": {"type": "null"}})", R"({"a":null})", R"({"a":1})",
       R"("x.a" must be null, not 1.)"},
      {R"({"type": "object", "patternProperties": {"^a": {}}, "additionalProperties": false})",
       R"({"a":1})", "1", R"("x" must be object, not 1.)"},
      {R"({"anyOf": [{"type": "array"}, {"type": "null"}]})", "[]", "1",
       R"("x" must be array or null, not 1.)"},
      {R"({"anyOf": [{"type": "number", "maximum": 1}, {"type": "null"}]})", "null", "2",
       R"("x" must be at most 1, not 2.)"},
      {R"({"type": "null"})", "null", '"' + std::string(59, 'a') + '"',
       R"("x" must be null, not this long string.)"},
  };
  for (const auto& [schema, good, bad, said] : cases) {
    EXPECT_EQ(Problem(schema, "{\"x\":" + good + "}"), "") << schema;
    EXPECT_EQ(Problem(schema, "{\"x\":" + bad + "}"), said + " t takes x.");
  }
}

TEST(ArgumentsTest, AMisspeltKeyGetsItsNearest) {
  EXPECT_EQ(Problem("{}", R"({"xs": 1})"),
            R"("xs" is unknown. Did you mean "x"? "x" is required. t takes x.)");
}

TEST(ArgumentsTest, OnlyAnObjectWillDo) {
  EXPECT_EQ(Problem("{}", "[]"), "The arguments must be object, not []. t takes x.");
}

TEST(ArgumentsTest, TheMessageStaysShortWhateverIsWrong) {
  const Json many{{"x", std::vector<int>(1000)}};
  EXPECT_LT(Problem(R"({"items": {"type": "null"}})", Dump(many)).size(), 400);
  const Json required{{"required", std::vector<std::string>(1000, "a")}};
  EXPECT_LT(Problem(Dump(required), R"({"x": {}})").size(), 400);
}

TEST(ArgumentsTest, ALongKeyOverALongListIsChecked) {
  const Json arguments{{"x", {{std::string(4 << 20, 'k'), std::vector<int>(50'000)}}}};
  EXPECT_EQ(FindProblem(Taking(R"({"additionalProperties": {"items": {}}})"), arguments),
            std::nullopt);
}

TEST(ArgumentsTest, ASchemaThatWouldTakeHoursIsGivenUp) {
  const Json schema{{"items", {{"enum", std::vector<int>(500'000)}}}};
  const Json arguments{{"x", std::vector<int>(500'000)}};
  EXPECT_THROW(FindProblem(Taking(Dump(schema)), arguments), kj::Exception);
}

TEST(ArgumentsTest, DefaultsFillOnlyWhatIsMissing) {
  const Tool tool = Taking(R"({"default": 7})");
  Json missing = Json::object(), given{{"x", nullptr}};
  FillDefaults(tool, missing);
  FillDefaults(tool, given);
  EXPECT_EQ(Dump(missing) + Dump(given), R"({"x":7}{"x":null})");
}

TEST(QuotedTest, LongTextIsCutBetweenCharacters) {
  const std::string start(99, 'a');
  EXPECT_EQ(Quoted(start + "\u20ac"), '"' + start + "...\"");
}

}  // namespace
}  // namespace splox

#include "loop/answer_schema.h"

#include <gtest/gtest.h>

namespace splox::loop {
namespace {

struct SchemaCase {
  const char* schema;
  const char* good;
  const char* bad;
  const char* problem;
};

constexpr SchemaCase kSchemaCases[] = {
    {R"({"type":"integer"})", "4.0", "4.5", R"(answer must have the type "integer", and is 4.5)"},
    {R"({"type":"number"})", "1", "true", R"(answer must have the type "number", and is true)"},
    {R"({"type":["string","null"]})", "null", "1",
     R"(answer must have the type ["string","null"], and is 1)"},
    {R"({"const":false})", "false", "0", "answer must be false, and is 0"},
    {R"({"enum":["a",1]})", "1", R"("b")", R"(answer must be one of ["a",1], and is "b")"},
    {R"({"minimum":1})", "1", "0.5", "answer must be at least 1, and is 0.5"},
    {R"({"maximum":1})", "-7", "2", "answer must be at most 1, and is 2"},
    {R"({"minItems":1})", "[0]", "[]", "answer must be at least 1 items long, and is 0"},
    {R"({"maxItems":1})", "[0]", "[0,0]", "answer must be at most 1 items long, and is 2"},
    {R"({"minLength":2})", R"("éé")", R"("é")",
     "answer must be at least 2 characters long, and is 1"},
    {R"({"required":["a"]})", R"({"a":null})", "{}", R"(answer lacks "a")"},
    {R"({"properties":{"a":{"items":{"const":1}}}})", R"({"a":[1],"b":2})", R"({"a":[1,2]})",
     "answer.a[1] must be 1, and is 2"},
    {R"({"additionalProperties":false})", "{}", R"({"b":2})", "answer.b is not allowed"},
    {R"({"anyOf":[{"const":1},{"const":2}]})", "2", "3", "answer has none of the forms in anyOf"},
    {R"({"oneOf":[{"minimum":1},{"maximum":2}]})", "3", "2",
     "answer must have exactly one of the forms in oneOf"},
    {R"({"allOf":[{"minimum":1},{"maximum":2}]})", "2", "3", "answer must be at most 2, and is 3"},
    {R"({"not":{"const":1}})", "2", "1", "answer has the form that not forbids"},
    {R"({"if":{"minimum":5},"then":{"const":7},"else":{"const":1}})", "1", "6",
     "answer must be 7, and is 6"},
    {R"({"$defs":{"n":{"const":1}},"items":{"$ref":"#/$defs/n"}})", "[1]", "[2]",
     "answer[0] must be 1, and is 2"},
    {R"({"type":"array","items":{"$ref":"#"}})", "[[[]]]", "[[1]]",
     R"(answer[0][0] must have the type "array", and is 1)"},
    {R"({"const":{"a":1,"b":2}})", R"({"b":2.0,"a":1})", "{}",
     R"(answer must be {"a":1,"b":2}, and is {})"},
    {R"({"exclusiveMinimum":0})", "0.1", "0", "answer must be more than 0, and is 0"},
    {R"({"exclusiveMaximum":1})", "0", "100000000000000000000",
     "answer must be less than 1, and is 100000000000000000000"},
    {R"({"multipleOf":0.1})", "0.3", "0.35", "answer must be a multiple of 0.1, and is 0.35"},
    {R"({"multipleOf":2})", "9007199254740994", "9007199254740993",
     "answer must be a multiple of 2, and is 9007199254740993"},
    {R"({"multipleOf":7})", "-700000000000000000000007", "700000000000000000000001",
     "answer must be a multiple of 7, and is 700000000000000000000001"},
    {R"({"multipleOf":0.01})", "1e308", "10000000000000.002",
     "answer must be a multiple of 0.01, and is 10000000000000.002"},
    {R"({"multipleOf":100000000000000000000})", "0", "1e19",
     "answer must be a multiple of 100000000000000000000, and is 1e+19"},
    {R"({"maximum":100000000000000000000})", "1e20", "100000000000000000001",
     "answer must be at most 100000000000000000000, and is 100000000000000000001"},
    {R"({"minimum":-1})", "18446744073709551615", "-1.5",
     "answer must be at least -1, and is -1.5"},
    {R"({"const":1e20})", "100000000000000000000", "100000000000000000001",
     "answer must be 1e+20, and is 100000000000000000001"},
    {R"({"pattern":"^.\\d$"})", R"("é1")", R"("é1\n")",
     R"(answer must match the pattern "^.\\d$", and is "é1\n")"},
    {R"({"uniqueItems":true})", R"([1,"1",[1,2],[2,1]])", "[1,2,1]", "answer has 1 twice"},
    {R"({"prefixItems":[{"const":1}],"items":false})", "[1]", "[1,1]", "answer[1] is not allowed"},
    {R"({"items":[{"const":1}]})", "[1,2]", "[2]", "answer[0] must be 1, and is 2"},
    {R"({"contains":{"const":1}})", "[2,1]", "[2]", "answer has no item of the form in contains"},
    {R"({"contains":{"const":1},"maxContains":1})", "[2,1]", "[1,1]",
     "the number of items of answer with the form in contains must be at most 1, and is 2"},
    {R"({"minProperties":1})", R"({"a":1})", "{}",
     "answer must be at least 1 members long, and is 0"},
    {R"({"propertyNames":{"maxLength":1}})", R"({"a":1})", R"({"ab":1})",
     "the name of answer.ab must be at most 1 characters long, and is 2"},
    {R"({"patternProperties":{"^x":true},"additionalProperties":false})", R"({"xa":1})",
     R"({"a":1})", "answer.a is not allowed"},
    {R"({"dependentRequired":{"a":["b"]}})", R"({"c":1})", R"({"a":1})", R"(answer lacks "b")"},
};

TEST(AnswerSchemaTest, EachKeywordAcceptsOneValueAndNamesTheFaultOfAnother) {
  for (const auto& [schema, good, bad, problem] : kSchemaCases) {
    EXPECT_EQ(CheckAnswer(good, schema).problem, "") << schema;
    EXPECT_EQ(CheckAnswer(bad, schema).problem, problem);
  }
}

TEST(AnswerSchemaTest, NoAnswerPassesASchemaThatCannotBeChecked) {
  for (const char* schema :
       {R"({"$ref":"#"})", R"({"$ref":"#/absent"})", R"({"$ref":"other.json"})",
        R"({"pattern":"["})", R"({"pattern":"^(a+)+$"})", R"({"unevaluatedProperties":false})"}) {
    EXPECT_THROW(CheckAnswer('"' + std::string(60, 'a') + "!\"", schema), std::runtime_error)
        << schema;
  }
}

TEST(AnswerSchemaTest, TheValueIsFoundWithinAFenceOrASentence) {
  for (const char* answer : {" {\"a\": 1}\n", "```json\n{\"a\": 1}\n```", "It is {\"a\": 1}.",
                             "See {this}:\r\n```\r\n{\"a\": 1}\r\n```\r\nDone."}) {
    EXPECT_EQ(CheckAnswer(answer, "{}").json, R"({"a":1})") << answer;
  }
  for (const char* answer : {"", "} {", "```", "{\"a\": }"}) {
    EXPECT_EQ(CheckAnswer(answer, "{}").problem, "the answer is not valid JSON") << answer;
  }
}

}  // namespace
}  // namespace splox::loop

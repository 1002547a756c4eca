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
};

TEST(AnswerSchemaTest, EachKeywordAcceptsOneValueAndNamesTheFaultOfAnother) {
  for (const auto& [schema, good, bad, problem] : kSchemaCases) {
    EXPECT_EQ(CheckAnswer(good, schema).problem, "") << schema;
    EXPECT_EQ(CheckAnswer(bad, schema).problem, problem);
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

#include "loop/providers/tool_schema.h"

#include <gtest/gtest.h>

namespace splox::loop {
namespace {

void ExpectRewritten(const std::string& schema, const std::string& expected) {
  EXPECT_EQ(nlohmann::json::parse(DumpJson(AsObjectSchema(schema))),
            nlohmann::json::parse(expected));
}

TEST(ToolSchemaTest, AnObjectIsSentAsItWasWritten) {
  const std::string schema = R"({"type":"object","properties":{"anyOf":{"anyOf":[{},{}]}}})";
  EXPECT_EQ(DumpJson(AsObjectSchema(schema)), schema);
}

TEST(ToolSchemaTest, AlternativesKeepEveryPropertyAndRequireWhatAllRequire) {
  ExpectRewritten(
      R"({"oneOf": [{"properties": {"by": {"const": "id"}, "id": {}}, "required": ["by", "id"]},
                    {"properties": {"by": {"const": "url"}, "url": {}}, "required": ["by", "url"]},
                    {"type": "null"}]})",
      R"({"type": "object", "required": ["by"],
          "properties": {"by": {"anyOf": [{"const": "id"}, {"const": "url"}]}, "id": {}, "url": {}},
          "description": "Give at least the arguments [\"by\",\"id\"] or [\"by\",\"url\"]."})");
}

TEST(ToolSchemaTest, PartsAndReferencesAddUpAndACycleEnds) {
  const std::string definitions =
      R"("$defs": {"A": {"$ref": "#/$defs/A", "properties": {"a": {}}, "required": ["a"]}})";
  ExpectRewritten("{" + definitions + R"(, "$ref": "#/$defs/A",
          "allOf": [{"properties": {"b": {}}, "required": ["b"]}, {"$ref": "#/nowhere"}]})",
                  "{" + definitions + R"(, "type": "object", "properties": {"a": {}, "b": {}},
          "required": ["a", "b"]})");
}

TEST(ToolSchemaTest, AReferenceIntoABranchStillLeadsThere) {
  const Json sent = AsObjectSchema(R"({"anyOf": [{"properties": {"a": {"type": "string"}}},
      {"properties": {"b": {"$ref": "#/anyOf/0/properties/a"}}}]})");
  const std::string target = TextMember(sent.at("properties").at("b"), "$ref");
  EXPECT_EQ(TextMember(sent.at(Json::json_pointer(target.substr(1))), "type"), "string");
}

}  // namespace
}  // namespace splox::loop

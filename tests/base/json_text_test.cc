#include "base/json_text.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <random>

#include "base/errors.h"
#include "base/exact_json.h"

namespace splox {
namespace {

std::string RandomText(std::mt19937& random) {
  const char* pieces[] = {"\"", "\\", "{", "}", "[", "]", ",", ":", " ", "\n", "a", "\u20ac"};
  std::string text;
  for (size_t left = random() % 6; left > 0; --left) text += pieces[random() % std::size(pieces)];
  return text;
}

Json RandomValue(std::mt19937& random, int depth) {
  const size_t kind = random() % (depth > 0 ? 5 : 3);
  if (kind < 3) return Json::array({nullptr, random(), RandomText(random)})[kind];
  Json value = kind == 3 ? Json::array() : Json::object();
  for (size_t left = random() % 4; left > 0; --left) {
    // Inner members share a name with those that the test looks for.
    Json& part = kind == 3 ? value[value.size()] : value[left == 1 ? "k0" : RandomText(random)];
    part = RandomValue(random, depth - 1);
  }
  return value;
}

TEST(JsonTextTest, SlicingAndSplicingAgreeWithTheParser) {
  std::mt19937 random(11);
  for (int round = 0; round < 1000; ++round) {
    Json object = Json::object(), array = Json::array();
    for (size_t i = 0, size = random() % 4; i < size; ++i) {
      array.push_back(object["k" + std::to_string(i)] = RandomValue(random, 3));
    }
    const int indent = static_cast<int>(random() % 3) - 1;
    const std::string text = " " + object.dump(indent) + "\r\n", list = array.dump(indent);
    SCOPED_TRACE(text);
    for (const auto& [key, value] : object.items())
      ASSERT_EQ(ParseJson(MemberText(text, key)), value);
    ASSERT_EQ(MemberText(text, "k9"), "");

    Json elements = Json::array();
    for (const auto element : ElementTexts(list)) elements.push_back(ParseJson(element));
    ASSERT_EQ(elements, array);

    object["added"] = array;
    ASSERT_EQ(ParseJson(WithMember(text, "added", list)), object);
  }
}

TEST(JsonTextTest, TextPassedOnKeepsItsOrderAndLargeIntegers) {
  const std::string value = R"({"z":123456789012345678901234567890,"a":1.10})";
  EXPECT_EQ(MemberText(ObjectText({{"ok", "true"}, {"value", value}}), "value"), value);
}

TEST(JsonTextTest, OnlyTheExactKindOfValueKeepsOrderAndDigits) {
  const std::string text = R"({"z":[{"\"":100000000000000000000},{}],"a":{"b":[1.5,"x",null]}})";
  EXPECT_EQ(exact::DumpJson(exact::ParseJson(text)), text);
  EXPECT_EQ(Dump(ParseJson(text)), R"({"a":{"b":[1.5,"x",null]},"z":[{"\"":1e+20},{}]})");
}

TEST(JsonTextTest, TheLastOfRepeatedKeysCountsAsForTheParser) {
  EXPECT_EQ(MemberText(R"({"a":1,"a":2})", "a"), "2");
  EXPECT_EQ(ParseJson(R"({"a":1,"a":2})")["a"], 2);
}

TEST(JsonTextTest, InvalidBytesBecomeTheReplacementCharacter) {
  EXPECT_EQ(ValidText("a\xff\u00f1"), "a\ufffd\u00f1");
}

TEST(JsonTextTest, RefusesWhatCouldNotBeSplicedOrWouldOverflowTheStack) {
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_NO_THROW(CheckJson(nested(200)));
  const std::string refused[] = {nested(201), {"{}\0x", 4}, "\ufeff{}", "{} 1",
                                 "",          "\"\xff\"",   "1e999"};
  for (const std::string& text : refused) {
    EXPECT_THROW(CheckJson(text), kj::Exception) << text;
    EXPECT_THROW(ParseJson(text), kj::Exception) << text;
  }
}

TEST(JsonTextTest, MoreThanAMillionValuesArePassedOnButNotParsed) {
  std::string text = "[0";
  for (int count = 1; count < 1'000'000; ++count) text += ",0";
  EXPECT_EQ(ParseJson(text + "]").size(), 1'000'000);
  EXPECT_THROW(ParseJson(text + ",0]"), kj::Exception);
  EXPECT_NO_THROW(CheckJson(text + ",0]"));
}

}  // namespace
}  // namespace splox

#include "base/text.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "base/parse_number.h"
#include "base/split.h"
#include "base/wording.h"

namespace splox {
namespace {

TEST(TextTest, ACutFallsBetweenCharacters) {
  EXPECT_EQ(CountCharacters("a\u20acb"), 3);
  EXPECT_EQ(CharacterStart("a\u20acb", 3), 1);
  EXPECT_EQ(CharacterStart("a\u20acb", 4), 4);
  EXPECT_EQ(Abbreviate(std::string(99, 'a') + "\u20ac"), std::string(99, 'a') + "...");
}

TEST(TextTest, OnlyAsciiIsTrimmedOrChangesCase) {
  EXPECT_EQ(Trimmed(" \t\u00a0a b\r\n"), "\u00a0a b");
  EXPECT_TRUE(IsBlank(" \r\n"));
  EXPECT_EQ(Lowercase("@AZ[\u00d1"), "@az[\u00d1");
  EXPECT_EQ(Uppercase("`az{\u00f1"), "`AZ{\u00f1");
}

TEST(TextTest, EmptyPiecesAreKeptExceptAmongWords) {
  EXPECT_THAT(Split("a,,b,", ','), testing::ElementsAre("a", "", "b"));
  EXPECT_THAT(SplitWords(" a,, b", ", "), testing::ElementsAre("a", "b"));
  EXPECT_EQ(Join({"", "a", "b"}, "/"), "/a/b");
}

TEST(TextTest, ANumberIsAllOfTheTextAndFitsItsType) {
  EXPECT_EQ(ParseNumber<uint16_t>("65535"), 65535);
  for (const char* text : {"", "65536", "-1", "+1", " 1", "1x"}) {
    EXPECT_EQ(ParseNumber<uint16_t>(text), std::nullopt) << text;
  }
}

TEST(TextTest, TimesAreWrittenInUtc) {
  EXPECT_EQ(IsoTime(1'738'315'800'007), "2025-01-31T09:30:00.007Z");
  EXPECT_EQ(IsoTimeInSeconds(1'738'315'800'007), "2025-01-31T09:30:00Z");
  EXPECT_EQ(TimeForFileName(1'738'315'800'007), "20250131T093000Z");
  EXPECT_EQ(IsoTime(-5), "1970-01-01T00:00:00.000Z");
  EXPECT_EQ(IsoTimeInSeconds(INT64_MAX), "9999-12-31T23:59:59Z");
}

}  // namespace
}  // namespace splox

#include "base/quantities.h"

#include <gtest/gtest.h>

namespace splox {
namespace {

TEST(Quantities, EverySpellingOfASizeMeansTheSame) {
  for (const char* text :
       {"512M", "512m", "512Mi", "512MiB", "512MB", "512 MiB", "0.5g", "536870912"}) {
    EXPECT_EQ(ParseSize(text), 512 << 20) << text;
  }
}

TEST(Quantities, WhatIsNoSizeIsRefused) {
  for (const char* text :
       {"", "M", "b", "-1", "-0", "1X", "1iB", "1MM", "nan", "inf", "1e3", "1,5G", "99999999T"}) {
    EXPECT_EQ(ParseSize(text), std::nullopt) << text;
  }
}

TEST(Quantities, ATinySizeDoesNotBecomeTheDefault) { EXPECT_EQ(ParseSize("0.1"), 1); }

TEST(Quantities, DurationsTakeUnits) {
  const std::pair<const char*, double> cases[] = {{"90", 90},    {"250ms", 0.25}, {"1.5s", 1.5},
                                                  {"30m", 1800}, {"2h", 7200},    {"7d", 604800}};
  for (const auto& [text, seconds] : cases) EXPECT_EQ(ParseSeconds(text), seconds) << text;
  for (const char* text : {"", "s", "-1", "1w", "1h30m", "inf"}) {
    EXPECT_EQ(ParseSeconds(text), std::nullopt) << text;
  }
}

TEST(Quantities, SizesAreFormattedInTheLargestUnitThatFits) {
  EXPECT_EQ(FormatSize(0), "0 B");
  EXPECT_EQ(FormatSize(1023), "1023 B");
  EXPECT_EQ(FormatSize(512 << 20), "512 MiB");
  EXPECT_EQ(FormatSize(1536 << 20), "1.5 GiB");
  EXPECT_EQ(FormatSize((1 << 30) - 1), "1 GiB");
}

}  // namespace
}  // namespace splox

#include "cli/terminal.h"

#include <gtest/gtest.h>

namespace splox::cli {
namespace {

TEST(Terminal, NoControlCharacterSurvivesEscaping) {
  EXPECT_EQ(Escape("a\x1b[2Jb\a\r\x7f"), "a\\u001b[2Jb\\u0007\\u000d\\u007f");
  EXPECT_EQ(Escape(std::string_view("\0", 1)), "\\u0000");
  EXPECT_EQ(Escape("\xc2\x9b"), "\\u009b");
  EXPECT_EQ(Escape(std::string{'\xe2', '\x80', '\xae'}), "\\u202e");
}

TEST(Terminal, OrdinaryTextStaysAsItIs) {
  EXPECT_EQ(Escape("año — 日本\t“x”\n"), "año — 日本\t“x”\n");
  EXPECT_EQ(Escape("a\r\nb"), "a\nb");
}

TEST(Terminal, ALineIsCutBetweenCharacters) {
  EXPECT_EQ(OneLine("ñandú", 5), "ñandú");
  EXPECT_EQ(OneLine("ñandúes", 5), "ñand…");
  EXPECT_EQ(OneLine("日本語", 2), "日…");
  EXPECT_EQ(OneLine("a\nb"), "a\\nb");
}

TEST(Terminal, ColumnsLineUpWhateverTheCellsHold) {
  EXPECT_EQ(Table({{"año", "1"}, {"a\nbc", "2"}, {"x", ""}}), "año    1\na\\nbc  2\nx\n");
}

TEST(Terminal, AShellWordIsQuotedOnlyIfItMustBe) {
  EXPECT_EQ(ShellWord("./my-harness"), "./my-harness");
  EXPECT_EQ(ShellWord("it's $HOME"), R"('it'\''s $HOME')");
}

TEST(Terminal, DurationsAreShort) {
  EXPECT_EQ(FormatDuration(0.423), "0.42 ms");
  EXPECT_EQ(FormatDuration(12.4), "12 ms");
  EXPECT_EQ(FormatDuration(999.9), "1 s");
  EXPECT_EQ(FormatDuration(3400), "3.4 s");
  EXPECT_EQ(FormatDuration(3e5), "5 min");
  EXPECT_EQ(FormatDuration(8.64e7 * 400), "400 d");
}

}  // namespace
}  // namespace splox::cli

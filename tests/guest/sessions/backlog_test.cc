#include "guest/sessions/backlog.h"

#include <gtest/gtest.h>

#include <random>

namespace splox::jail {
namespace {

TEST(BacklogTest, AReaderThatKeepsUpGetsEveryCharacterWholeAndOnce) {
  const std::string kCharacters[] = {"a", "ñ", "日", "🐢"};
  std::mt19937 random(7);
  for (int round = 0; round < 200; ++round) {
    std::string text, seen;
    while (text.size() < 500) text += kCharacters[random() % 4];
    Backlog backlog(64);
    while (seen.size() < text.size()) {
      if (backlog.total() < seen.size() + 32) {
        backlog.Append(text.substr(backlog.total(), random() % 20));
      }
      const auto [offset, bytes] = backlog.Read(seen.size(), 4 + random() % 20, true);
      ASSERT_EQ(offset, seen.size());
      seen += bytes;
      ASSERT_NE(text[seen.size()] & 0xc0, 0x80);
    }
    EXPECT_EQ(seen, text);
  }
}

TEST(BacklogTest, WhatIsNoLongerKeptIsSkippedUpToAWholeCharacter) {
  Backlog backlog(5);
  backlog.Append("日日日日");
  const auto [offset, bytes] = backlog.Read(0, 100, false);
  EXPECT_EQ(offset, 9U);
  EXPECT_EQ(bytes, "日");
}

}  // namespace
}  // namespace splox::jail

#include "guest/init/capture.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace splox::jail {
namespace {

TEST(CaptureTest, OutputAtTheLimitIsWhole) {
  Capture capture(8);
  capture.Append("abc\u20acde");
  EXPECT_EQ(capture.Finish().text, "abc\u20acde");
  EXPECT_EQ(capture.Finish().omitted_bytes, 0);
}

TEST(CaptureTest, NulBecomesTheReplacementCharacter) {
  Capture capture(8);
  capture.Append({"a\0b", 3});
  EXPECT_EQ(capture.Finish().text, "a\ufffdb");
}

TEST(CaptureTest, KeepsWholeCharactersOfBothEndsAndCountsTheRest) {
  const std::string characters[] = {"a", "b", "\u00f1", "\u20ac", "\U0001f600"};
  std::mt19937 random(7);
  for (int round = 0; round < 5000; ++round) {
    std::string stream;
    std::set<size_t> boundaries{0};
    for (size_t left = random() % 150; left > 0; --left) {
      stream += characters[random() % std::size(characters)];
      boundaries.insert(stream.size());
    }
    const size_t half = 4 + random() % 60;
    const size_t longest_write = 1 + random() % 200;
    Capture capture(2 * half);
    for (size_t at = 0, size; at < stream.size(); at += size) {
      size = 1 + random() % longest_write;
      capture.Append(std::string_view(stream).substr(at, size));
    }

    const auto [text, omitted] = capture.Finish();
    SCOPED_TRACE(text);
    if (stream.size() <= 2 * half) {
      ASSERT_EQ(text, stream);
      ASSERT_EQ(omitted, 0);
      continue;
    }
    const std::string head = text.substr(0, text.find('\n'));
    const std::string tail = text.substr(text.rfind('\n') + 1);
    ASSERT_EQ(head, stream.substr(0, *std::prev(boundaries.upper_bound(half))));
    ASSERT_EQ(tail, stream.substr(*boundaries.lower_bound(stream.size() - half)));
    ASSERT_EQ(head.size() + omitted + tail.size(), stream.size());
    ASSERT_NE(text.find(" " + std::to_string(omitted) + " bytes omitted"), std::string::npos);
  }
}

}  // namespace
}  // namespace splox::jail

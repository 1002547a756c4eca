#include "loop/http/sse.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace splox::loop {
namespace {

using Events = std::vector<SseEvent>;

constexpr std::string_view kStream =
    "\xef\xbb\xbf"
    "data: año\n\n"
    ": keep-alive\n\n"
    "event: error\r\ndata:  two\r\ndata\r\ndata:lines: three\r\n\r\n"
    "event: without data\rid: 7\rretry: 1\r\r"
    "data: [DONE]";

Events Expected() { return {{"", "año"}, {"error", " two\n\nlines: three"}, {"", "[DONE]"}}; }

Events Parse(const std::vector<std::string_view>& chunks) {
  SseParser parser;
  Events events;
  for (const auto chunk : chunks) std::ranges::move(parser.Feed(chunk), std::back_inserter(events));
  std::ranges::move(parser.Finish(), std::back_inserter(events));
  return events;
}

TEST(SseTest, ASplitAtAnyByteChangesNothing) {
  for (size_t at = 0; at <= kStream.size(); ++at) {
    EXPECT_EQ(Parse({kStream.substr(0, at), kStream.substr(at)}), Expected()) << at;
  }
}

TEST(SseTest, ManySplitsChangeNothing) {
  std::mt19937 random(2);
  for (int round = 0; round < 500; ++round) {
    std::vector<std::string_view> chunks;
    for (size_t at = 0; at < kStream.size(); at += chunks.back().size()) {
      chunks.push_back(kStream.substr(at, random() % (2 + round % 9)));
    }
    ASSERT_EQ(Parse(chunks), Expected()) << round;
  }
}

TEST(SseTest, AnEventIsHeldAndCountedUntilItsBlankLine) {
  SseParser parser;
  EXPECT_EQ(parser.Feed("data: one\ndata: tw"), Events());
  EXPECT_EQ(parser.pending(), 12U);
  EXPECT_EQ(parser.Feed("o\n\n"), (Events{{"", "one\ntwo"}}));
  EXPECT_EQ(parser.pending(), 0U);
}

}  // namespace
}  // namespace splox::loop

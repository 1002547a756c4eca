#include "supervisor/runs/open_calls.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace splox {
namespace {

TEST(OpenCallsTest, CallsGetTheModelsIdsInOrderUntilTheirResultsAreStored) {
  OpenCalls calls;
  calls.Note(
      R"({"type":"message","role":"assistant","calls":[{"id":"1","name":"ls"},{"id":"2","name":"ls"}]})");
  EXPECT_EQ(calls.Begin("cat"), "");
  EXPECT_EQ(calls.Begin("ls"), "1");
  EXPECT_EQ(calls.Current(), "1");
  EXPECT_EQ(calls.Begin("ls"), "2");
  EXPECT_EQ(calls.Current(), "");
  calls.Note(R"({"type":"message","role":"tool","id":"1"})");
  EXPECT_EQ(calls.Current(), "2");
}

}  // namespace
}  // namespace splox

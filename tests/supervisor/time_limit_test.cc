#include "supervisor/tools/time_limit.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

namespace splox {
namespace {

Json Exec(const Json& timeout, const Json& wait, const char* target = "") {
  Json arguments{{"timeout", timeout}, {"timeout_seconds", wait}, {"target", target}};
  FillWait(arguments);
  return arguments;
}

TEST(TimeLimitTest, ACallWaitsAsLongAsItsOwnTimeoutUnlessItSaysOtherwise) {
  EXPECT_EQ(Exec(nullptr, nullptr)["timeout_seconds"], 120);
  EXPECT_EQ(Exec(600, nullptr)["timeout_seconds"], 600);
  EXPECT_EQ(Exec(600, 5)["timeout_seconds"], 5);
}

TEST(TimeLimitTest, AnAgentsLimitDoesNotLengthenTheWait) {
  Json arguments = Exec(nullptr, nullptr);
  EXPECT_TRUE(LowerTimeout(arguments, 900));
  EXPECT_EQ(arguments, Exec(900, 120));
}

TEST(TimeLimitTest, AShorterDeadlineOnAnotherMachineIsNotTheAgentsLimit) {
  Json shorter = Exec(nullptr, 5, "ssh:build"), longer = Exec(nullptr, 50, "ssh:build");
  EXPECT_FALSE(LowerTimeout(shorter, 10));
  EXPECT_TRUE(LowerTimeout(longer, 10));
}

}  // namespace
}  // namespace splox

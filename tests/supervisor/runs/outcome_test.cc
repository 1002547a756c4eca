#include "supervisor/runs/outcome.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/supervisor/runs/runs_fixture.h"

namespace splox {
namespace {

class OutcomeTest : public RunsFixture {
 protected:
  static std::string WhyNotResumed(const RunRecord& record, const std::string& last = "run") {
    return RefusalOf([&] { RequireResumable(record, "box", last); });
  }
};

TEST_F(OutcomeTest, OnlyARunThatWasCutShortCanBeResumed) {
  for (const char* status : {"interrupted", "cancelled", "failed", "rewound"}) {
    EXPECT_EQ(WhyNotResumed({.id = "run", .status = status}), "") << status;
  }
  for (const char* status : {"running", "completed", "max_iterations", "stopped"}) {
    EXPECT_THAT(WhyNotResumed({.id = "run", .chat = "c", .status = status}),
                testing::HasSubstr("splox-node run -s box --chat c MESSAGE"))
        << status;
  }
}

TEST_F(OutcomeTest, ASubAgentsRunOrAnOvertakenRunCannotBeResumed) {
  EXPECT_EQ(WhyNotResumed({.id = "run", .parent = "top", .status = "failed"}),
            "run is a sub-agent's run. Resume top.");
  EXPECT_EQ(WhyNotResumed({.id = "run", .status = "failed"}, "later"),
            "the chat of run has gone on with later.");
}

TEST_F(OutcomeTest, OnlyACompletedChildGivesItsCallerAValue) {
  const ToolResult done = ResultOfChild({"completed", "42"}, "Helper");
  EXPECT_TRUE(done.ok());
  EXPECT_EQ(done.text, R"("42")");
  const ToolResult cut = ResultOfChild({"max_iterations", "half", "Out of rounds."}, "Helper");
  EXPECT_EQ(cut.kind, error_kind::kFailed);
  EXPECT_EQ(
      cut.text,
      R"(the agent "Helper" did not finish (max_iterations). Out of rounds. Its last words: half)");
}

}  // namespace
}  // namespace splox

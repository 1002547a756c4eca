#include "supervisor/runs/approvals.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/supervisor/runs/runs_fixture.h"

namespace splox {
namespace {

class ApprovalsTest : public RunsFixture {
 protected:
  Approval& Ask(const std::string& id, const std::string& tool) {
    auto decision = kj::newPromiseAndFulfiller<Approval::Decision>();
    decisions_.push_back(kj::mv(decision.promise));
    asked_.push_back({id, tool, "{}", "", kj::mv(decision.fulfiller)});
    return *listed_.emplace_back(&asked_.back());
  }

  Approval& Find(const std::string& id) { return FindApproval(listed_, "run", id); }

  std::list<kj::Promise<Approval::Decision>> decisions_;
  std::list<Approval> asked_;
  std::list<Approval*> listed_;
};

TEST_F(ApprovalsTest, AnIdIsNeededOnlyWhileSeveralWait) {
  Ask("a", "rm");
  EXPECT_EQ(Find("").id, "a");
  Ask("b", "mv");
  EXPECT_EQ(Find("b").tool, "mv");
  EXPECT_EQ(RefusalOf([&] { Find(""); }),
            "name one of the approvals that run waits for: a (rm), b (mv).");
}

TEST_F(ApprovalsTest, AWrongIdNeverDecidesTheOnlyApproval) {
  Ask("a", "rm");
  EXPECT_EQ(RefusalOf([&] { Find("b"); }), "name one of the approvals that run waits for: a (rm).");
}

TEST_F(ApprovalsTest, AnApprovalCannotBeDecidedTwice) {
  Ask("a", "rm").decided->fulfill({false, "no"});
  EXPECT_EQ(RefusalOf([&] { Find("a"); }), "nothing in run waits for an approval.");
}

}  // namespace
}  // namespace splox

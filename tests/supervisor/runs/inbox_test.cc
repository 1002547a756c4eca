#include "supervisor/runs/inbox.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <kj/debug.h>

#include "tests/supervisor/runs/runs_fixture.h"

namespace splox {
namespace {

class InboxTest : public RunsFixture {
 protected:
  ~InboxTest() noexcept override { inbox_.Close(); }

  kj::Own<kj::PromiseFulfiller<std::string>> Expect(const std::string& operation) {
    auto result = kj::newPromiseAndFulfiller<std::string>();
    inbox_.Expect(operation, kj::mv(result.promise));
    return kj::mv(result.fulfiller);
  }

  Inbox inbox_;
};

TEST_F(InboxTest, AResultWakesTheRunAndIsTakenOnce) {
  auto first = Expect("first"), second = Expect("second");
  auto changed = inbox_.WhenChanged();
  EXPECT_FALSE(IsReady(changed));
  second->fulfill("2");
  EXPECT_TRUE(IsReady(changed));
  EXPECT_EQ(inbox_.TakeResults().at(0).operation, "second");
  EXPECT_TRUE(inbox_.TakeResults().empty());
  EXPECT_THAT(inbox_.Awaited(), testing::ElementsAre("first"));
}

TEST_F(InboxTest, AnEmptyResultWakesTheRunOnlyIfNothingElseIsAwaited) {
  auto first = Expect("first"), second = Expect("second");
  auto changed = inbox_.WhenChanged();
  first->fulfill("");
  EXPECT_FALSE(IsReady(changed));
  second->fulfill("");
  EXPECT_TRUE(IsReady(changed));
  EXPECT_FALSE(inbox_.has_results());
}

TEST_F(InboxTest, AFailedOperationIsReportedAsLost) {
  Expect("job")->reject(KJ_EXCEPTION(FAILED, "gone"));
  Settle();
  EXPECT_EQ(inbox_.TakeResults().at(0).result, R"({"status":"lost","message":"gone"})");
}

TEST_F(InboxTest, AResultStillArrivesAfterTheRunStoppedWaiting) {
  auto job = Expect("job");
  inbox_.StopWaiting();
  EXPECT_TRUE(inbox_.Awaited().empty());
  job->fulfill("1");
  Settle();
  EXPECT_EQ(inbox_.TakeResults().at(0).result, "1");
}

TEST_F(InboxTest, ClosingDropsWhatIsExpected) {
  auto job = Expect("job");
  inbox_.Close();
  EXPECT_FALSE(job->isWaiting());
}

TEST_F(InboxTest, OnlyTheNewestTwentyPicturesAreKept) {
  for (int i = 0; i < 25; ++i) inbox_.AddPictures({std::to_string(i)});
  const std::vector<std::string> pictures = inbox_.TakePictures();
  ASSERT_EQ(pictures.size(), 20);
  EXPECT_EQ(pictures.front(), "5");
  EXPECT_TRUE(inbox_.TakePictures().empty());
}

}  // namespace
}  // namespace splox

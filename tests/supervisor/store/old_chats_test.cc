#include "supervisor/store/old_chats.h"

#include <gtest/gtest.h>
#include <sqlite3.h>

#include "tests/supervisor/store/temporary_store.h"

namespace splox {
namespace {

constexpr int64_t kExpiredAt = 1, kOldestKept = 2;

// Instructions of SQLite's virtual machine, on every connection.
int64_t sqlite_steps = 0;

int CountStepsOf(sqlite3* connection, char**, const void*) {
  const auto count = [](void*) {
    ++sqlite_steps;
    return 0;
  };
  sqlite3_progress_handler(connection, 1, count, nullptr);
  return SQLITE_OK;
}

class OldChatsTest : public TemporaryStore {
 protected:
  OldChatsTest() {
    sqlite3_auto_extension(reinterpret_cast<void (*)()>(CountStepsOf));
    Reopen();
  }

  ~OldChatsTest() noexcept override { sqlite3_reset_auto_extension(); }

  // A run in progress, which goes on from its chat's last unless it is told otherwise.
  std::string Begin(const std::string& chat, std::string follows = "") {
    if (follows.empty()) follows = store_->LastRunOf(chat, "");
    std::string id = "run-" + std::to_string(++runs_);
    store_->AddRun({.id = id, .chat = chat, .request = "-", .follows = follows});
    return id;
  }

  // Returns the last.
  std::string AddExpired(const std::string& chat, int runs, size_t events = 1) {
    std::string id;
    database().Transact(Database::Commit::kWritten, [&] {
      for (int i = 0; i < runs; ++i) {
        id = Begin(chat);
        store_->AppendEvents(id, 0, std::vector<EventRecord>(events, {"log", "{}"}), "completed");
        database().Run("UPDATE runs SET finished_at = ? WHERE id = ?", {kExpiredAt, id});
      }
    });
    return id;
  }

  OldChats Find() { return OldChats::Find(database(), kOldestKept); }

  // Returns the cost of the dearest step.
  int64_t Delete(OldChats old) {
    int64_t dearest = 0;
    database().Transact(Database::Commit::kWritten, [&] {
      for (bool goes_on = true; goes_on;) {
        dearest = std::max(dearest, StepsOf([&] { goes_on = old.DeleteSome(database()); }));
      }
    });
    return dearest;
  }

  static int64_t StepsOf(const std::function<void()>& work) {
    const int64_t before = sqlite_steps;
    work();
    return sqlite_steps - before;
  }

  int runs_ = 0;
};

TEST_F(OldChatsTest, AChatThatGoesOnIsExaminedOnceAndNotOnceForEachExpiredRun) {
  constexpr int kRuns = 1000;
  AddExpired("long", kRuns);
  Begin("long");
  const int64_t steps = StepsOf([this] { EXPECT_TRUE(Find().empty()); });
  EXPECT_GT(steps, kRuns);
  EXPECT_LT(steps, 100 * kRuns);
}

TEST_F(OldChatsTest, NoStepOfADeletionGrowsWithTheChatTheRunOrTheStore) {
  AddExpired("small", 2, 40);
  const int64_t small = Delete(Find());
  AddExpired("long", 1000);
  AddExpired("talkative", 1, 2000);
  EXPECT_LT(Delete(Find()), 2 * small);
  EXPECT_EQ(Count("SELECT count(*) FROM runs"), 0);
  EXPECT_EQ(Count("SELECT count(*) FROM events"), 0);
  EXPECT_EQ(Count("SELECT count(*) FROM arrivals"), 0);
}

TEST_F(OldChatsTest, AChatThatIsUsedAgainAfterItWasFoundStays) {
  AddExpired("continued", 2);
  const std::string forked = AddExpired("forked", 2), resumed = AddExpired("resumed", 2);
  AddExpired("left", 2);
  const OldChats old = Find();
  Begin("continued");
  Begin("fork", forked);
  store_->ReopenRun(resumed);
  Delete(old);
  EXPECT_EQ(Count("SELECT count(*) FROM runs"), 8);
  EXPECT_EQ(store_->LastRunOf("left", ""), "");
}

TEST_F(OldChatsTest, NoReaderSeesAPartOfAChatBetweenTwoSteps) {
  AddExpired("old", 5, 40);
  OldChats old = Find();
  ASSERT_EQ(store_->Runs({.chat = "old"}).size(), 5U);
  while (old.DeleteSome(database())) {
    ASSERT_TRUE(store_->Runs({}).empty());
    ASSERT_EQ(store_->LastRunOf("old", ""), "");
  }
  EXPECT_EQ(Count("SELECT count(*) FROM runs"), 0);
}

TEST_F(OldChatsTest, ADeletionThatWasCutOffIsCompletedAndSparesANewChatOfTheSameId) {
  const std::string last = AddExpired("old", 5);
  OldChats old = Find();
  for (int step = 0; step < 3; ++step) ASSERT_TRUE(old.DeleteSome(database()));
  Reopen();
  ASSERT_GT(Count("SELECT count(*) FROM runs"), 1);
  store_->AddRun({.id = last, .chat = "old", .request = "-"});  // As a fleet may.
  const std::string added = Begin("old");
  Delete(OldChats());
  const std::vector<RunRecord> runs = store_->Runs({});
  ASSERT_EQ(runs.size(), 2U);
  EXPECT_EQ(runs[0].id, added);
  EXPECT_EQ(runs[1].id, last);
  EXPECT_EQ(Count("SELECT count(*) FROM runs"), 2);
  EXPECT_EQ(Count("SELECT count(*) FROM expired_chats"), 0);
}

TEST_F(OldChatsTest, TheLookupsOnTheEventLoopDoNotReadTheOtherRuns) {
  const auto look_up = [this] {
    EXPECT_EQ(store_->Runs({.status = "running"}).size(), 1U);
    EXPECT_TRUE(store_->Runs({.sandbox_name = "unused", .limit = 1}).empty());
    EXPECT_EQ(store_->EventCount("run-2"), 1000U);
  };
  Begin("live");
  AddExpired("talkative", 1, 1000);
  AddExpired("long", 1000);
  EXPECT_LT(StepsOf(look_up), 1000);
}

}  // namespace
}  // namespace splox

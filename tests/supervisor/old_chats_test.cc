#include "supervisor/store/old_chats.h"

#include <gtest/gtest.h>
#include <sqlite3.h>

#include "supervisor/store/store.h"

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

class OldChatsTest : public testing::Test {
 protected:
  OldChatsTest() {
    sqlite3_auto_extension(reinterpret_cast<void (*)()>(CountStepsOf));
    store_.emplace(std::filesystem::path(mkdtemp(directory_.data())) / "node.db");
  }

  ~OldChatsTest() override {
    store_.reset();
    sqlite3_reset_auto_extension();
    std::filesystem::remove_all(directory_);
  }

  Database& database() { return store_->database(); }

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

  int64_t Count(const char* sql) {
    int64_t count = -1;
    database().Run(sql, {}, [&](auto& row) { count = row.Integer(0); });
    return count;
  }

  std::string directory_ = testing::TempDir() + "splox-store-XXXXXX";
  std::optional<Store> store_;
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

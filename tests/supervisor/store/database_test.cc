#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include "supervisor/store/migrations.h"
#include "tests/supervisor/store/temporary_store.h"

namespace splox {
namespace {

std::atomic<bool> next_flush_fails = false;

// Replaces the C library's function in this program. Like the kernel, it reports a failure once.
extern "C" int fdatasync(int file) {
  if (!next_flush_fails.exchange(false)) return static_cast<int>(syscall(SYS_fdatasync, file));
  errno = EIO;
  return -1;
}

using DatabaseTest = TemporaryStore;

TEST_F(DatabaseTest, AnEmptyFileGetsEveryMigrationAndKeepsItsId) {
  EXPECT_EQ(Count("PRAGMA user_version"), std::ssize(kMigrations));
  const std::string id = store_->NodeId();
  EXPECT_EQ(id.size(), 12U);
  Reopen();
  EXPECT_EQ(store_->NodeId(), id);
}

TEST_F(DatabaseTest, TheRunsOfTheFirstFormatAreLinkedIntoChats) {
  const std::filesystem::path old = path_.parent_path() / "old.db";
  Database(old, std::span(kMigrations, 1))
      .Run(
          "INSERT INTO runs VALUES (1, 'a', 'chat', 's', 'dev', '', '', 'completed', 1, 2, ''), "
          "(2, 'b', 'chat', 's', 'dev', '', '', 'completed', 3, 4, '')");
  EXPECT_EQ(Store(old).Runs({.id = "b"}).at(0).follows, "a");
}

TEST_F(DatabaseTest, ANewerFormatIsRefused) {
  database().Run("PRAGMA user_version = 999");
  EXPECT_TRUE(FailsWith("format 999, from a newer splox-node", [&] { Reopen(); }));
}

TEST_F(DatabaseTest, AMigrationThatFailsChangesNothing) {
  const std::filesystem::path other = path_.parent_path() / "other.db";
  const char* const broken[] = {"CREATE TABLE a (x)", "CREATE TABLE b (x); NONSENSE"};
  const char* const mended[] = {"CREATE TABLE a (x)", "CREATE TABLE b (x)"};
  EXPECT_TRUE(FailsWith("syntax error", [&] { const Database opened(other, broken); }));
  EXPECT_NO_THROW(Database(other, mended).Run("SELECT * FROM a, b"));
}

TEST_F(DatabaseTest, ATransactionThatThrowsIsUndoneWithThoseInsideIt) {
  const auto add = [&] { store_->AddRun({.id = "a", .request = "-"}); };
  const auto add_and_fail = [&] {
    database().Transact(Database::Commit::kWritten, add);
    Fail("refused");
  };
  EXPECT_TRUE(
      FailsWith("refused", [&] { database().Transact(Database::Commit::kWritten, add_and_fail); }));
  EXPECT_TRUE(store_->Runs({}).empty());
}

TEST_F(DatabaseTest, AfterAFailedFlushNoneSucceedsUntilTheDatabaseIsOpenedAgain) {
  const auto sync = [&] { Wait(database().Sync(loop_)); };
  Reopen();  // The log is now too short for a flush in the background.
  store_->AddRun({.id = "a", .request = "-"});
  next_flush_fails = true;
  EXPECT_TRUE(FailsWith("Input/output error", sync));
  EXPECT_TRUE(FailsWith("restart the node", sync));
  EXPECT_TRUE(FailsWith("restart the node", [&] { database().RequireNoFailedSync(); }));
  Reopen();
  sync();
  EXPECT_EQ(store_->Runs({}).size(), 1U);
}

}  // namespace
}  // namespace splox

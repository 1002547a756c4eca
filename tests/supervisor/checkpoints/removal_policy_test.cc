#include "supervisor/checkpoints/removal_policy.h"

#include <gtest/gtest.h>

namespace splox {
namespace {

constexpr uint64_t kMebibyte = 1 << 20;

// The disks in these tests are named by one character.
std::string DisksOf(std::span<const CheckpointRecord> records) {
  std::string disks;
  for (const CheckpointRecord& record : records) disks += record.disk;
  return disks;
}

CheckpointRecord Automatic(const std::string& disk, const std::string& reason = "step") {
  return {disk, "sandbox", kAutomaticPrefix + disk, reason};
}

// A disk that comes earlier in the alphabet is older.
RemovableCheckpoint Removable(char disk, uint64_t mebibytes, size_t rank = 0) {
  return {{.disk = std::string(1, disk), .created_at = disk}, mebibytes * kMebibyte, rank};
}

std::string Freed(const std::vector<std::vector<RemovableCheckpoint>>& all, uint64_t mebibytes) {
  std::string disks;
  for (const auto& each : ChooseToFreeSpace(all, mebibytes * kMebibyte)) disks += each.record.disk;
  return disks;
}

TEST(RemovalPolicyTest, LabelledCheckpointsAndThreeAutomaticOnesAreNeverRemovable) {
  const CheckpointRanking ranking = RankCheckpoints({Automatic("a", "before a restore"),
                                                     {"b", "sandbox", "mine"},
                                                     Automatic("c", "before a rewind"),
                                                     Automatic("d"),
                                                     Automatic("e"),
                                                     Automatic("f"),
                                                     {"g", "sandbox", "later"}},
                                                    "d");
  EXPECT_EQ(DisksOf(ranking.records), "gbfdcea");
  EXPECT_EQ(ranking.first_automatic, 2U);
  EXPECT_EQ(ranking.first_removable, 5U);
}

TEST(RemovalPolicyTest, NothingIsRemovableWithoutASecondAutomaticCheckpoint) {
  EXPECT_EQ(RankCheckpoints({}, "").first_removable, 0U);
  EXPECT_EQ(RankCheckpoints({{"a", "sandbox", "mine"}}, "").first_removable, 1U);
  EXPECT_EQ(RankCheckpoints({Automatic("a")}, "").first_removable, 1U);
}

TEST(RemovalPolicyTest, TheOldestExceedTheCountOrTheSpace) {
  const std::vector all{Removable('c', 4, 1), Removable('b', 4, 2), Removable('a', 0, 3)};
  EXPECT_EQ(DisksOf(ChooseBeyondLimits(all, {.keep = 4, .space = 8 * kMebibyte})), "");
  EXPECT_EQ(DisksOf(ChooseBeyondLimits(all, {.keep = 3, .space = 8 * kMebibyte})), "a");
  EXPECT_EQ(DisksOf(ChooseBeyondLimits(all, {.keep = 4, .space = 7 * kMebibyte})), "ba");
}

TEST(RemovalPolicyTest, ALowStoreTakesTheOldestOfAllSandboxesAndNoMoreThanItNeeds) {
  const std::vector first{Removable('c', 10), Removable('a', 10)};
  const std::vector second{Removable('d', 10), Removable('b', 10)};
  EXPECT_EQ(Freed({first, second}, 20), "ab");
  EXPECT_EQ(Freed({first, second}, 21), "abc");
  EXPECT_EQ(Freed({first, second}, 1000), "abcd");
}

TEST(RemovalPolicyTest, ALowStoreSparesTheCheckpointsWhoseRemovalWouldFreeNextToNothing) {
  std::vector all{Removable('d', 3), Removable('c', 4), Removable('b', 1), Removable('a', 50)};
  EXPECT_EQ(Freed({all}, 1000), "ab");
  all.back().is_pinned = true;
  EXPECT_EQ(Freed({all}, 1000), "b");
}

}  // namespace
}  // namespace splox

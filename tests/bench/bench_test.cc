#include <gmock/gmock.h>
#include <unistd.h>

#include <numeric>
#include <sstream>

#include "bench/report.h"

namespace splox::bench {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

Results PooledAndItsPeer() {
  const Selection rows = SelectRows(std::vector<std::string>{"pooled"});
  return {.rounds = 1,
          .timings = {{rows.timed.at(0), {{2}, {5}}}, {rows.timed.at(1), {{8}, {10}}}}};
}

TEST(Bench, APercentileIsASampleByNearestRank) {
  std::vector<double> samples(200);
  std::iota(samples.rbegin(), samples.rend(), 1);
  EXPECT_EQ(Percentile(samples, 50), 100);
  EXPECT_EQ(Percentile(samples, 99), 198);
  EXPECT_EQ(Percentile({7}, 99), 7);
}

TEST(Bench, EachPaceIsJudgedAgainstThePeerAtThatPace) {
  EXPECT_THAT(
      Report(PooledAndItsPeer(), false),
      ContainsRegex("0.25× bubblewrap +≤ 0.25× +met\n.*0.50× bubblewrap +≤ 0.25× +MISSED\n"));
}

TEST(Bench, WithoutItsPeerATargetIsNeitherMetNorMissed) {
  Results results = PooledAndItsPeer();
  results.timings[1] = {.row = results.timings[1].row, .error = "bwrap is not installed"};
  EXPECT_THAT(Report(results, true), HasSubstr(R"("ratio":null,"target":0.25,"met":null)"));
  EXPECT_THAT(Report(results, false), HasSubstr("not measured: bwrap is not installed"));
}

TEST(Bench, ScaleIsMeasuredOnlyIfItIsNamed) {
  const Selection named = SelectRows(std::vector<std::string>{"scale"});
  ASSERT_EQ(named.loads.size(), 1);
  EXPECT_THAT(SelectRows({}).loads, testing::Not(testing::Contains(named.loads[0])));
}

TEST(Bench, MemoryInUseLeavesOutFileCacheAndEveryFreePage) {
  std::istringstream meminfo(
      "MemTotal: 1000 kB\nMemFree: 500 kB\nActive(file): 100 kB\nInactive(file): 50 kB\n"
      "Shmem: 30 kB\nSlab: 70 kB\n");
  std::istringstream zoneinfo(
      "  pagesets\n    cpu: 0\n      count: 2\n    cpu: 1\n      count: 1\n");
  EXPECT_EQ(UsedBytes(std::move(meminfo), std::move(zoneinfo)), 350 * 1024 - 3 * getpagesize());
}

}  // namespace
}  // namespace splox::bench

#include "base/cron.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "base/errors.h"

namespace splox {
namespace {

using Moment = cctz::time_point<cctz::seconds>;
using testing::ElementsAre;

// The next times after `start`, on the zone's own clocks.
std::vector<std::string> Times(const char* cron, const char* zone_name, const char* start,
                               int count) {
  cctz::time_zone zone;
  Moment at;
  EXPECT_TRUE(cctz::load_time_zone(zone_name, &zone) &&
              cctz::parse("%Y-%m-%d %H:%M", start, zone, &at));
  std::vector<std::string> times;
  while (count-- > 0) {
    at = Moment(
        cctz::seconds(Cron(cron, zone_name).Next(at.time_since_epoch().count() * 1000) / 1000));
    times.push_back(cctz::format("%a %m-%d %H:%M%z", at, zone));
  }
  return times;
}

TEST(CronTest, ReadsNamesRangesListsAndSteps) {
  EXPECT_THAT(Times("0 9 * * Fri-sun", "UTC", "2027-01-01 09:00", 3),
              ElementsAre("Sat 01-02 09:00+0000", "Sun 01-03 09:00+0000", "Fri 01-08 09:00+0000"));
  EXPECT_THAT(Times("10/25,1 0 1 mar ?", "UTC", "2027-01-01 00:00", 3),
              ElementsAre("Mon 03-01 00:01+0000", "Mon 03-01 00:10+0000", "Mon 03-01 00:35+0000"));
  EXPECT_THAT(Times("@weekly", "Asia/Kolkata", "2027-01-01 00:00", 1),
              ElementsAre("Sun 01-03 00:00+0530"));
}

TEST(CronTest, TakesEitherDayIfBothAreRestricted) {
  EXPECT_THAT(Times("0 0 13 * 5", "UTC", "2027-01-07 00:00", 3),
              ElementsAre("Fri 01-08 00:00+0000", "Wed 01-13 00:00+0000", "Fri 01-15 00:00+0000"));
}

TEST(CronTest, FiresOnceForATimeOfDayThatIsSkippedOrRepeated) {
  EXPECT_THAT(Times("15,30 2 * * *", "America/New_York", "2027-03-14 00:00", 2),
              ElementsAre("Sun 03-14 03:00-0400", "Mon 03-15 02:15-0400"));
  EXPECT_THAT(Times("30 1 * * *", "America/New_York", "2027-11-07 00:00", 2),
              ElementsAre("Sun 11-07 01:30-0400", "Mon 11-08 01:30-0500"));
}

TEST(CronTest, KeepsItsPaceThroughAChangeIfItIsForEveryHour) {
  EXPECT_THAT(Times("30 * * * *", "America/New_York", "2027-11-07 00:45", 3),
              ElementsAre("Sun 11-07 01:30-0400", "Sun 11-07 01:30-0500", "Sun 11-07 02:30-0500"));
  std::mt19937 chance(7);  // NOLINT(cert-msc51-cpp): seeded, to be repeatable.
  for (const char* zone : {"Europe/Lisbon", "Australia/Lord_Howe", "America/Santiago"}) {
    const Cron cron("*/15 * * * *", zone);
    for (int64_t at = 1'800'000'000'000; at < 1'832'000'000'000; at += 900'000) {
      ASSERT_EQ(cron.Next(at + static_cast<int64_t>(chance() % 900'000)), at + 900'000) << zone;
    }
  }
}

TEST(CronTest, SaysWhatIsWrong) {
  const auto failure = [](const std::string& cron, const std::string& zone = "") {
    try {
      return std::to_string(Cron(cron, zone).Next(0));
    } catch (...) {
      return CurrentFailure();
    }
  };
  const std::pair<const char*, const char*> cases[] = {{"* * * *", "five fields"},
                                                       {"* 24 * * *", "\"24\" is no hour"},
                                                       {"*/0 * * * *", "no step"},
                                                       {"5-1 * * * *", "backwards"},
                                                       {"1,,2 * * * *", "\"\" is no minute"},
                                                       {"0 0 30 2 *", "never comes"},
                                                       {"0 0 L * *", "no day of the month"},
                                                       {"99999999999 * * * *", "no minute"}};
  for (const auto& [cron, words] : cases) EXPECT_THAT(failure(cron), testing::HasSubstr(words));
  for (const char* zone : {"/etc/localtime", "Europe/../UTC", "Europe", "file:UTC"}) {
    EXPECT_THAT(failure("@daily", zone), testing::HasSubstr("no time zone"));
  }
}

}  // namespace
}  // namespace splox

// Cron schedules, for the triggers of actors.
#pragma once

#include <cctz/time_zone.h>

#include <bitset>
#include <cstdint>
#include <string>

namespace splox {

// When a schedule fires. docs/guides/run-agents-unattended.md has the syntax.
class Cron {
 public:
  // Fails with the cause if either argument is invalid. An empty time zone means UTC.
  Cron(const std::string& expression, const std::string& time_zone);

  // The first time later than `after` at which the schedule fires. Both are milliseconds since
  // 1970.
  int64_t Next(int64_t after) const;

 private:
  enum Field { kSecond, kMinute, kHour, kDay, kMonth, kWeekday, kFields };

  void ReadField(Field field, const std::string& text);
  bool HasDay(cctz::civil_day day) const;
  cctz::civil_second FirstFrom(cctz::civil_second from) const;

  std::bitset<60> values_[kFields];
  bool is_star_[kFields] = {};
  cctz::time_zone zone_;
};

}  // namespace splox

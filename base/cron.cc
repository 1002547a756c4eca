#include "base/cron.h"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <iterator>
#include <map>
#include <sstream>

#include "base/errors.h"
#include "base/wording.h"

namespace splox {
namespace {

using Instant = cctz::time_point<cctz::seconds>;

// The longest wait is for a 29 February that falls on a given weekday.
constexpr int kLongestGapYears = 40;

struct CronField {
  const char* noun;
  int least, most;
  std::string_view names;  // Three letters for each value, starting at `least`.
};

constexpr CronField kCronFields[] = {
    {"second", 0, 59},
    {"minute", 0, 59},
    {"hour", 0, 23},
    {"day of the month", 1, 31},
    {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
    {"day of the week", 0, 7, "sunmontuewedthufrisat"},
};

const std::map<std::string, std::string> kCronWords = {
    {"@hourly", "0 * * * *"},  {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},  {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"}};

int ReadCronValue(const CronField& field, std::string_view text) {
  for (size_t at = 0; text.size() == 3 && at < field.names.size(); at += 3) {
    if (strncasecmp(text.data(), &field.names[at], 3) == 0)
      return field.least + static_cast<int>(at / 3);
  }
  int value = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, value).ptr == end && value >= field.least &&
      value <= field.most) {
    return value;
  }
  Fail(kj::str(Quoted(text), " is no ", field.noun, ", which is from ", field.least, " to ",
               field.most)
           .cStr());
}

cctz::time_zone LoadZone(const std::string& name) {
  cctz::time_zone zone;
  // cctz would also take the name as a path and open that file, so only plain names pass.
  const auto fits = [](unsigned char c) {
    return isalnum(c) || c == '/' || c == '_' || c == '-' || c == '+';
  };
  if (name.empty() || (isalpha(name[0]) && name.size() < 64 && std::ranges::all_of(name, fits) &&
                       cctz::load_time_zone(name, &zone))) {
    return zone;
  }
  Fail("the host has no time zone " + Quoted(name) + ". Name one like Europe/Lisbon");
}

}  // namespace

Cron::Cron(const std::string& expression, const std::string& time_zone) try
    : zone_(LoadZone(time_zone)) {
  const auto word = kCronWords.find(expression);
  std::istringstream words(word != kCronWords.end() ? word->second : expression);
  std::vector<std::string> fields(std::istream_iterator<std::string>(words), {});
  if (fields.size() == kFields - 1) fields.insert(fields.begin(), "0");
  if (fields.size() != kFields || expression.size() > 1000) {
    Fail("it needs five fields: minute, hour, day of the month, month and day of the week");
  }
  for (int field = 0; field < kFields; ++field) ReadField(static_cast<Field>(field), fields[field]);
  FirstFrom(cctz::civil_second(2000));
} catch (...) {
  Fail("cannot use the schedule " + Quoted(expression) + ": " + CurrentFailure() + ".");
}

void Cron::ReadField(Field field, const std::string& text) {
  const CronField& kind = kCronFields[field];
  is_star_[field] = text.starts_with('*') || text == "?";
  std::istringstream list(text + ",");
  for (std::string item; getline(list, item, ',');) {
    const size_t slash = item.find('/');
    const int step = slash == std::string::npos
                         ? 1
                         : ReadCronValue({"step", 1, kind.most + 1}, item.substr(slash + 1));
    const std::string range = item.substr(0, slash);
    int first = kind.least, last = kind.most;
    if (range != "*" && range != "?") {
      const size_t dash = range.find('-');
      first = ReadCronValue(kind, range.substr(0, dash));
      if (dash != std::string::npos) last = ReadCronValue(kind, range.substr(dash + 1));
      if (dash == std::string::npos && slash == std::string::npos) last = first;
    }
    if (field == kWeekday && last == 0 && first > 0) last = 7;
    if (last < first) Fail(Quoted(range) + " runs backwards");
    for (int value = first; value <= last; value += step)
      values_[field].set(field == kWeekday ? value % 7 : value);
  }
}

bool Cron::HasDay(cctz::civil_day day) const {
  const bool by_date = values_[kDay][day.day()];
  const bool by_weekday = values_[kWeekday][(static_cast<int>(cctz::get_weekday(day)) + 1) % 7];
  const bool needs_both = is_star_[kDay] || is_star_[kWeekday];
  return values_[kMonth][day.month()] &&
         (needs_both ? by_date && by_weekday : by_date || by_weekday);
}

cctz::civil_second Cron::FirstFrom(cctz::civil_second from) const {
  for (cctz::civil_second at = from; at.year() <= from.year() + kLongestGapYears;) {
    if (!HasDay(cctz::civil_day(at))) {
      at = cctz::civil_day(at) + 1;
    } else if (!values_[kHour][at.hour()]) {
      at = cctz::civil_hour(at) + 1;
    } else if (!values_[kMinute][at.minute()]) {
      at = cctz::civil_minute(at) + 1;
    } else if (!values_[kSecond][at.second()]) {
      ++at;
    } else {
      return at;
    }
  }
  Fail("that day never comes");
}

int64_t Cron::Next(int64_t after) const {
  const auto milliseconds = [](Instant time) { return time.time_since_epoch().count() * 1000; };
  Instant from(cctz::seconds(after / 1000 + 1));
  // A schedule that fires in every hour keeps its interval when daylight saving time starts or
  // ends.
  while (values_[kHour].count() == 24) {
    const cctz::civil_second local = cctz::convert(from, zone_);
    const Instant found = from + cctz::seconds(FirstFrom(local) - local);
    cctz::time_zone::civil_transition change;
    if (!zone_.next_transition(from, &change)) return milliseconds(found);
    from += cctz::seconds(change.from - local);
    if (found < from) return milliseconds(found);
  }
  // Any other schedule fires once for a time of day that a clock change repeats. For a time that
  // the change skips, it fires at the change.
  for (cctz::civil_second local = cctz::convert(from - cctz::seconds(1), zone_);;) {
    local = FirstFrom(local + 1);
    if (const Instant found = cctz::convert(local, zone_); found >= from)
      return milliseconds(found);
  }
}

}  // namespace splox

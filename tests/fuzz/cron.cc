// An actor's schedule. The input is its expression, and on a second line the seconds since 1970.
#include "base/cron.h"

#include <iterator>
#include <optional>
#include <sstream>

#include "base/errors.h"
#include "tests/fuzz/target.h"

namespace splox::fuzz {
namespace {

using Fields = std::vector<std::string>;

// Their clocks change by an hour, by half of one, at midnight, and once by a whole day.
constexpr const char* kZones[] = {"UTC", "America/New_York", "Australia/Lord_Howe",
                                  "America/Santiago", "Pacific/Apia"};

std::optional<Cron> Parse(const std::string& expression, const char* zone) {
  try {
    return Cron(expression, zone);
  } catch (const kj::Exception&) {
    Expect(CurrentFailure().starts_with("cannot use the schedule "), "a refusal says what failed");
    return std::nullopt;
  }
}

void ExpectToKeepTime(const Cron& cron, int64_t after) {
  for (int round = 0; round < 3; ++round) {
    const int64_t next = cron.Next(after);
    Expect(next > after && next % 1000 == 0, "the next time is a later whole second");
    Expect(cron.Next(next - 1) == next && cron.Next(after + (next - after) / 2) == next,
           "a schedule has the same times whenever it is asked");
    after = next;
  }
}

int64_t NextInUtc(const Fields& fields, int64_t after) {
  std::string expression;
  for (const std::string& field : fields) expression += field + '\t';
  const std::optional<Cron> cron = Parse(expression, "UTC");
  return cron ? cron->Next(after) : INT64_MAX;
}

// The two fields for days are left out, since a star in one changes what the other means.
void ExpectListsToBeUnions(const Fields& fields, int64_t after, int64_t next) {
  for (size_t at = 0; at < fields.size(); ++at) {
    const size_t comma = fields[at].find(',');
    if (comma == std::string::npos || at + 1 == fields.size() || at + 3 == fields.size()) continue;
    Fields first = fields, rest = fields;
    first[at].erase(comma);
    rest[at].erase(0, comma + 1);
    Expect(std::min(NextInUtc(first, after), NextInUtc(rest, after)) == next,
           "a list fires whenever one of its items would");
  }
}

}  // namespace

void TestInput(std::string_view input) {
  std::istringstream lines((std::string(input)));
  std::string expression;
  uint32_t seconds = 0;
  std::getline(lines, expression) >> seconds;
  const int64_t after = seconds * int64_t{1000};
  const std::optional<Cron> in_utc = Parse(expression, "UTC");
  if (!in_utc) return;
  for (const char* zone : kZones) ExpectToKeepTime(Cron(expression, zone), after);
  std::istringstream words(expression);
  ExpectListsToBeUnions(Fields(std::istream_iterator<std::string>(words), {}), after,
                        in_utc->Next(after));
}

}  // namespace splox::fuzz

#include "base/clock.h"

#include <algorithm>
#include <ctime>

namespace splox {
namespace {

std::string FormatUtc(int64_t milliseconds, const char* format) {
  constexpr int64_t kLastSecondOf9999 = 253'402'300'799;
  const time_t seconds = std::clamp<int64_t>(milliseconds / 1000, 0, kLastSecondOf9999);
  tm parts{};
  char text[32];
  return {text, strftime(text, sizeof text, format, gmtime_r(&seconds, &parts))};
}

}  // namespace

std::string IsoTime(int64_t milliseconds) {
  const std::string padded = std::to_string(1000 + std::max<int64_t>(milliseconds, 0) % 1000);
  return FormatUtc(milliseconds, "%FT%T.") + padded.substr(1) + "Z";
}

std::string IsoTimeInSeconds(int64_t milliseconds) { return FormatUtc(milliseconds, "%FT%TZ"); }

std::string TimeForFileName(int64_t milliseconds) {
  return FormatUtc(milliseconds, "%Y%m%dT%H%M%SZ");
}

}  // namespace splox

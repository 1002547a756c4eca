// Reads the clocks and formats times.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace splox {

// Reads the monotonic clock. Only the difference between two readings means anything.
inline double SteadySeconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Milliseconds since 1970.
inline int64_t NowMilliseconds() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
}

// These take milliseconds since 1970, and write UTC. A time before 1970 or after the year 9999
// becomes that limit.
std::string IsoTime(int64_t milliseconds);           // 2025-01-31T09:30:00.250Z
std::string IsoTimeInSeconds(int64_t milliseconds);  // 2025-01-31T09:30:00Z
std::string TimeForFileName(int64_t milliseconds);   // 20250131T093000Z

}  // namespace splox

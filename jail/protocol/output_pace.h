// How soon, how often and how much a worker reports of a command's output while the command runs.
// The supervisor holds a worker to these limits.
#pragma once

#include <chrono>
#include <cstddef>

namespace splox::jail {

// A command that ends sooner than this has only its result.
inline constexpr std::chrono::milliseconds kFirstOutputDelay(1000);

inline constexpr std::chrono::milliseconds kOutputGap(100);

// For each stream in one report. Of more than this, only the end is reported.
inline constexpr size_t kMostReportedBytes = 8 << 10;

}  // namespace splox::jail

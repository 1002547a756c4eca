// When a service that has ended is started again.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "guest/sessions/deadline.h"

namespace splox::jail {

// The pause doubles with each end, and starts afresh after a service has run for a while.
struct Restarts {
  static constexpr int kLongestPauseSeconds = 60;

  // Returns the pause in seconds.
  int Plan(int64_t ran_milliseconds) {
    const bool was_steady = ran_milliseconds >= int64_t{kLongestPauseSeconds} * 1000;
    pause = was_steady ? 1 : std::clamp(2 * pause, 1, kLongestPauseSeconds);
    due.emplace(pause);
    return pause;
  }

  std::optional<Deadline> due;  // Set during the pause.
  int pause = 0;
  uint64_t count = 0;
};

}  // namespace splox::jail

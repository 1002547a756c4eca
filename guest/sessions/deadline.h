// Time limits for code that runs inside a sandbox.
#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

#include "jail/protocol/layout.h"

namespace splox::jail {

// A time limit that a pause of the sandbox does not use up. From inside, a pause shows only as a
// long gap between two readings of the clock. So each wait is kept short, and a long gap counts as
// only a short time.
class Deadline {
 public:
  explicit Deadline(double seconds) : left_(seconds) {}

  // Includes any pauses.
  int64_t milliseconds_used() const {
    return (Clock::now() - began_) / std::chrono::milliseconds(1);
  }

  // The timeout for the next poll.
  int milliseconds_to_wait() const {
    const Clock::time_point now = Clock::now();
    left_ -= std::min<Seconds>(now - std::exchange(looked_, now), 2 * kLongestWait);
    return std::clamp(left_, Seconds(0), kLongestWait) / std::chrono::milliseconds(1);
  }
  bool passed() const { return milliseconds_to_wait() == 0; }

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  static constexpr Seconds kLongestWait{0.25};

  Clock::time_point began_ = Clock::now();
  mutable Clock::time_point looked_ = began_;
  mutable Seconds left_;
};

}  // namespace splox::jail

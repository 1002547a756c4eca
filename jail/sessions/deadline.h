#pragma once

#include <algorithm>
#include <chrono>

namespace splox::jail {

class Deadline {
 public:
  explicit Deadline(double seconds) : limit_(seconds * 1000) {}

  int64_t milliseconds_used() const {
    return (Clock::now() - began_) / std::chrono::milliseconds(1);
  }

  // For poll.
  int milliseconds_left() const { return std::max<int64_t>(0, limit_ - milliseconds_used()); }
  bool passed() const { return milliseconds_left() == 0; }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point began_ = Clock::now();
  int64_t limit_;
};

}  // namespace splox::jail

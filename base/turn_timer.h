// Times the turns of an event loop. A turn is all the work that the loop does between two polls of
// its descriptors and timers. A call that arrives during a turn has to wait for its end.
#pragma once

#include <kj/async.h>

#include <algorithm>
#include <chrono>

namespace splox {

// Stands between the loop and its real port, at the cost of two readings of the clock a turn.
class TurnTimer final : public kj::EventPort {
 public:
  using Clock = std::chrono::steady_clock;

  explicit TurnTimer(kj::EventPort& port) : port_(port) {}

  // Forgets the turns so far, and starts the present one anew.
  void Reset();

  Clock::duration longest() const { return longest_; }

  // The longest turn of this minute and the one before it.
  Clock::duration recent_longest() const { return std::max(this_minute_, last_minute_); }

  bool wait() override { return BetweenTurns(&kj::EventPort::wait); }
  bool poll() override { return BetweenTurns(&kj::EventPort::poll); }
  void wake() const override { port_.wake(); }

 private:
  bool BetweenTurns(bool (kj::EventPort::*look)());

  kj::EventPort& port_;
  Clock::time_point turn_start_ = Clock::now();
  Clock::time_point minute_start_ = turn_start_;
  Clock::duration longest_{};
  Clock::duration this_minute_{};
  Clock::duration last_minute_{};
};

}  // namespace splox

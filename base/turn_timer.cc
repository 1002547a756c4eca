#include "base/turn_timer.h"

namespace splox {

void TurnTimer::Reset() {
  minute_start_ = turn_start_ = Clock::now();
  longest_ = this_minute_ = last_minute_ = {};
}

bool TurnTimer::BetweenTurns(bool (kj::EventPort::*look)()) {
  this_minute_ = std::max(this_minute_, Clock::now() - turn_start_);
  longest_ = std::max(longest_, this_minute_);
  const bool woken = (port_.*look)();
  turn_start_ = Clock::now();
  const auto minutes = std::chrono::floor<std::chrono::minutes>(turn_start_ - minute_start_);
  if (minutes.count() > 0) {
    last_minute_ = minutes.count() == 1 ? this_minute_ : Clock::duration();
    this_minute_ = {};
    minute_start_ += minutes;
  }
  return woken;
}

}  // namespace splox

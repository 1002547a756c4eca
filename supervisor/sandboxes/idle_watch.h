// Measures how long a sandbox has been without work, for --idle.
#pragma once

#include "base/clock.h"
#include "jail/host/jail.h"

namespace splox {

// Tells when a sandbox has had no work for a while.
class IdleWatch {
 public:
  // The sandbox is in use from one to the other.
  void Hold() { ++holds_; }
  void Release();

  void Touch() { used_at_ = SteadySeconds(); }
  bool IsIdle(double seconds) const { return holds_ == 0 && SteadySeconds() - used_at_ >= seconds; }

  // Processes that take more than a hundredth of a CPU count as use.
  Task<void> AwaitIdle(jail::Jail& jail, double seconds);

 private:
  size_t holds_ = 0;
  double used_at_ = 0;
};

}  // namespace splox

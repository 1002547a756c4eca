// Notices when a sandbox has been without work for as long as --idle allows.
#pragma once

#include <functional>

#include "base/clock.h"
#include "jail/host/jail.h"

namespace splox {

class IdleWatch {
 public:
  explicit IdleWatch(std::function<void()> on_idle) : on_idle_(std::move(on_idle)) {}

  // Calls `on_idle` once, when the sandbox has been idle for `seconds`. Zero means never. Processes
  // that take more than a hundredth of a CPU count as use.
  void Start(jail::Jail& jail, double seconds);
  void Stop() { watching_ = nullptr; }

  // The sandbox is in use from a Hold() until the matching Release().
  void Hold() { ++holds_; }
  void Release();

  bool is_held() const { return holds_ > 0; }

  void Touch() { used_at_ = SteadySeconds(); }
  bool IsIdle(double seconds) const { return holds_ == 0 && SteadySeconds() - used_at_ >= seconds; }

 private:
  Task<void> AwaitIdle(jail::Jail& jail, double seconds);

  const std::function<void()> on_idle_;
  size_t holds_ = 0;
  double used_at_ = 0;
  kj::Promise<void> watching_ = nullptr;
};

}  // namespace splox

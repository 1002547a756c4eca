// Shows the progress of a transfer.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace splox::cli {

// The bar is one line on standard error, and is drawn only if that is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(bool wanted);
  ~ProgressBar() { Erase(); }

  // May be called at any rate, since it draws at most ten times a second.
  void Show(uint64_t bytes, uint64_t expected_bytes);

  // Like Show, for one step of several. `expected_bytes` is zero if the size is unknown.
  void ShowStep(const std::string& step, uint64_t bytes, uint64_t expected_bytes);

  void Erase();

  // Erases the bar, and draws it no more.
  void End() {
    Erase();
    enabled_ = false;
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::string Bar(uint64_t bytes, uint64_t expected_bytes) const;
  void Draw(std::string line);

  std::string step_;
  bool enabled_;
  bool drawn_ = false;
  Clock::time_point began_ = Clock::now();
  Clock::time_point next_ = began_;
};

}  // namespace splox::cli

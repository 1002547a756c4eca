#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace splox::cli {

// One line on standard error, if that is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(bool wanted);
  ~ProgressBar() { Erase(); }

  // As often as you like: it draws ten times a second at most.
  void Show(uint64_t bytes, uint64_t expected_bytes);

  // The same for one step of several, whose size may be unknown and so zero.
  void ShowStep(const std::string& step, uint64_t bytes, uint64_t expected_bytes);

  void Erase();

  // Erases it for good.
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

#include "cli/streams/progress_bar.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/quantities.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

constexpr size_t kBarWidth = 24;

}  // namespace

ProgressBar::ProgressBar(bool wanted) : enabled_(wanted && isatty(STDERR_FILENO) == 1) {}

void ProgressBar::Show(uint64_t bytes, uint64_t expected_bytes) {
  if (enabled_ && Clock::now() >= next_) Draw(Bar(bytes, expected_bytes));
}

void ProgressBar::ShowStep(const std::string& step, uint64_t bytes, uint64_t expected_bytes) {
  if (std::exchange(step_, step) != step) began_ = Clock::now();
  if (!enabled_ || Clock::now() < next_) return;
  Draw(step + " " +
       (expected_bytes > 0 ? Bar(bytes, expected_bytes)
        : bytes > 0        ? FormatSize(bytes)
                           : ""));
}

std::string ProgressBar::Bar(uint64_t bytes, uint64_t expected_bytes) const {
  const double seconds = std::chrono::duration<double>(Clock::now() - began_).count();
  const double share = bytes < expected_bytes ? 1.0 * bytes / expected_bytes : 1;
  std::string bar(static_cast<size_t>(share * kBarWidth), '#');
  bar.resize(kBarWidth, '.');
  std::string line = std::to_string(static_cast<int>(share * 100)) + "% [" + bar + "] " +
                     FormatSize(bytes) + " of " + FormatSize(std::max(bytes, expected_bytes));
  if (seconds > 0.1) line += ", " + FormatSize(static_cast<uint64_t>(bytes / seconds)) + "/s";
  return line;
}

void ProgressBar::Draw(std::string line) {
  next_ = Clock::now() + std::chrono::milliseconds(100);
  if (winsize size{}; ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    line = line.substr(0, size.ws_col - 1);
  }
  WriteOutput(STDERR_FILENO, "\r" + line + "\x1b[K");
  drawn_ = true;
}

void ProgressBar::Erase() {
  if (std::exchange(drawn_, false)) WriteOutput(STDERR_FILENO, "\r\x1b[K");
}

}  // namespace splox::cli

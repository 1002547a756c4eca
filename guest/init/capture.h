// Collects a command's output in bounded memory.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/text.h"

namespace splox::jail {

// Keeps the head and tail of a stream of any length.
class Capture {
 public:
  explicit Capture(size_t limit) : half_(limit / 2) {}

  void Append(std::string_view bytes);
  uint64_t total() const { return total_; }

  // The stream's last `count` bytes, which must be at most half of the limit.
  std::string Latest(size_t count) const;

  struct Result {
    // The text is cut only between characters, and a line says how much is missing. NUL becomes
    // U+FFFD; other invalid bytes are left for the JSON encoder to replace.
    std::string text;
    uint64_t omitted_bytes;
  };
  Result Finish() const;

 private:
  size_t half_;
  std::string head_;
  std::string tail_;  // Only its last `half_` bytes are used.
  uint64_t total_ = 0;
};

}  // namespace splox::jail

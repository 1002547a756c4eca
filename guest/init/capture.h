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

  struct Result {
    // Cut only between characters, with a line that says what is missing. NUL is U+FFFD; other
    // invalid bytes are left for the JSON encoder to replace.
    std::string text;
    uint64_t omitted_bytes;
  };
  Result Finish() const;

 private:
  size_t half_;
  std::string head_;
  std::string tail_;  // Its last `half_` bytes count.
  uint64_t total_ = 0;
};

}  // namespace splox::jail

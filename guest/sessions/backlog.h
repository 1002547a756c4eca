// A ring buffer for a job's output.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace splox::jail {

// Keeps the latest output of a command. Offsets count from the start of the whole output.
class Backlog {
 public:
  Backlog() = default;
  explicit Backlog(size_t kept_bytes) : kept_bytes_(kept_bytes) {}

  void Append(std::string_view bytes);
  uint64_t total() const { return total_; }

  struct Piece {
    uint64_t offset;  // Later than the offset asked for, if those bytes are no longer kept.
    std::string bytes;
  };

  // Cut only between characters. While `more_may_come`, half a character at the end is held back.
  Piece Read(uint64_t offset, size_t most_bytes, bool more_may_come) const;

 private:
  std::string Copy(uint64_t offset, size_t most_bytes) const;

  size_t kept_bytes_ = 4 << 20;
  uint64_t total_ = 0;
  std::string ring_;  // Byte n of the output is at n % kept_bytes_.
};

}  // namespace splox::jail

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace splox::jail {

// The latest output of a job, addressed by its offset in all of it.
class Backlog {
 public:
  explicit Backlog(size_t kept_bytes) : kept_bytes_(kept_bytes) {}

  void Append(std::string_view bytes);
  uint64_t total() const { return dropped_ + bytes_.size(); }

  struct Piece {
    uint64_t offset;  // Later than was asked for, if that is no longer kept.
    std::string_view bytes;
  };

  // Cut only between characters. While `more_may_come`, half a character at the end is held back.
  Piece Read(uint64_t offset, size_t most_bytes, bool more_may_come) const;

 private:
  size_t kept_bytes_;
  uint64_t dropped_ = 0;
  std::string bytes_;
};

}  // namespace splox::jail

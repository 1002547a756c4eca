// Splits a text into the pages that compute_read_file returns.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace splox::jail {

// Both count from 1, and a column counts bytes.
struct Position {
  uint64_t line = 1;
  uint64_t column = 1;
};

struct Page {
  std::string content;
  uint64_t total_lines;
  std::optional<Position> next;  // Where the rest of the text starts, if there is more.
};

// Cuts one page out of a text of any length. A page holds whole lines, unless its first line alone
// is too long. The pages of a text add up to exactly that text.
class Pager {
 public:
  Pager(Position start, uint64_t most_lines, size_t most_bytes)
      : start_(start), most_lines_(most_lines), most_bytes_(most_bytes) {}

  void Append(std::string_view text);
  Page Finish() &&;

 private:
  // Takes a line, or part of one.
  void Take(std::string_view piece);

  Position start_;
  uint64_t most_lines_;
  size_t most_bytes_;
  Position at_;
  bool mid_line_ = false;
  Page page_{};
};

}  // namespace splox::jail

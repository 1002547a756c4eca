// Makes lines that are safe to print of a command's output, which arrives in pieces.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace splox::cli {

// What a terminal would leave of a line: the text that was written after its last carriage return,
// without colours. Other control characters stay, so the result still has to be escaped.
std::string AsLastDrawn(std::string_view line);

// The output of one tool call. Each line that it returns is escaped, and has no line end.
class OutputLines {
 public:
  // Takes the "piece" and the "text" of an output.delta, and returns the lines that it completes.
  std::vector<std::string> Take(uint64_t piece, std::string_view text);

  // The line that is still being written, such as a progress bar.
  std::string Unfinished() const;

 private:
  uint64_t next_piece_ = 0;
  std::string line_;
};

}  // namespace splox::cli

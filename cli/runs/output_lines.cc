#include "cli/runs/output_lines.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "cli/terminal.h"

namespace splox::cli {
namespace {

constexpr size_t kLongestOutputLine = 4096;  // A longer one is broken.

// Removes the codes that set colours, erase the line or hide the cursor, and a code that is cut
// off.
std::string WithoutStyles(std::string_view text) {
  std::string plain;
  for (size_t start; (start = text.find("\x1b[")) != std::string_view::npos;) {
    const size_t last = text.find_first_not_of("0123456789;:?", start + 2);
    if (last == std::string_view::npos) return plain.append(text.substr(0, start));
    const bool is_style = std::string_view("mKlh").find(text[last]) != std::string_view::npos;
    plain.append(text.substr(0, is_style ? start : last));
    text.remove_prefix(is_style ? last + 1 : last);
  }
  return plain.append(text);
}

// Where the line's last drawing starts, which is the last one that is not empty.
size_t StartOfLastDrawing(std::string_view line) {
  return line.substr(0, line.find_last_not_of('\r') + 1).rfind('\r') + 1;
}

}  // namespace

std::string AsLastDrawn(std::string_view line) {
  const std::string plain = WithoutStyles(line);
  const size_t start = StartOfLastDrawing(plain);
  return plain.substr(start, plain.find('\r', start) - start);
}

std::vector<std::string> OutputLines::Take(uint64_t piece, std::string_view text) {
  std::vector<std::string> lines;
  const auto end_line = [&] {
    lines.push_back(Unfinished());
    line_.clear();
  };
  if (piece != std::exchange(next_piece_, piece + 1)) {
    if (!line_.empty()) end_line();
    lines.emplace_back("… some output is not shown");
  }
  for (const char byte : text) {
    if (line_.size() >= kLongestOutputLine && StartsCharacter(byte)) {
      line_.erase(0, StartOfLastDrawing(line_));
      if (line_.size() >= kLongestOutputLine / 2 && byte != '\n') end_line();
    }
    if (byte == '\n') {
      end_line();
    } else {
      line_ += byte;
    }
  }
  return lines;
}

std::string OutputLines::Unfinished() const { return Escape(AsLastDrawn(line_)); }

}  // namespace splox::cli

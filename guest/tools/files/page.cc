#include "guest/tools/files/page.h"

#include <algorithm>

#include "guest/init/capture.h"
#include "guest/tools/files/lines.h"

namespace splox::jail {

void Pager::Append(std::string_view text) {
  if (text.empty()) return;
  mid_line_ = !text.ends_with('\n');
  const uint64_t line_after = at_.line + CountNewlines(text);
  while (!text.empty() && !page_.next && line_after >= start_.line) {
    const std::string_view piece = text.substr(0, NextLine(text, 0));
    if (at_.line >= start_.line) Take(piece);
    at_ = piece.ends_with('\n') ? Position{at_.line + 1}
                                : Position{at_.line, at_.column + piece.size()};
    text.remove_prefix(piece.size());
  }
  at_.line = line_after;
}

void Pager::Take(std::string_view piece) {
  if (at_.line - start_.line == most_lines_) {
    page_.next = at_;
    return;
  }
  if (at_.line == start_.line && at_.column < start_.column) {
    piece.remove_prefix(std::min(piece.size(), start_.column - at_.column));
  }
  std::string& content = page_.content;
  const size_t room = most_bytes_ - content.size();
  content.append(piece.substr(0, room));
  if (piece.size() <= room) return;
  const size_t whole_lines = LineStart(content, content.size());
  content.resize(whole_lines > 0 ? whole_lines : WithoutCutEnd(content).size());
  page_.next = {at_.line, at_.line == start_.line ? start_.column + content.size() : 1};
}

Page Pager::Finish() && {
  page_.total_lines = at_.line - (mid_line_ ? 0 : 1);
  return std::move(page_);
}

}  // namespace splox::jail

#include "guest/tools/files/lines.h"

#include <algorithm>

#include "guest/init/capture.h"

namespace splox::jail {
namespace {

constexpr size_t kPreviewBytes = 500;
constexpr size_t kBytesBeforeFocus = 100;

std::string Omission(size_t bytes) {
  return bytes == 0 ? "" : "[... " + std::to_string(bytes) + " bytes ...]";
}

}  // namespace

size_t CountNewlines(std::string_view text) {
  // At -O2, g++ uses vector instructions only for a loop of a fixed length.
  constexpr size_t kBlock = 128;
  size_t count = 0;
  for (; text.size() >= kBlock; text.remove_prefix(kBlock)) {
    unsigned char in_block = 0;
    for (size_t i = 0; i < kBlock; ++i) in_block += text[i] == '\n';
    count += in_block;
  }
  return count + std::ranges::count(text, '\n');
}

size_t LineStart(std::string_view text, size_t at) { return text.substr(0, at).rfind('\n') + 1; }

size_t NextLine(std::string_view text, size_t at) {
  const size_t newline = text.find('\n', at);
  return newline == std::string_view::npos ? text.size() : newline + 1;
}

Preview::Preview(size_t focus) : from_(focus - std::min(focus, kBytesBeforeFocus)) {}

void Preview::Append(std::string_view piece) {
  head_.append(piece.substr(0, kPreviewBytes - head_.size()));
  const size_t early = std::min(piece.size(), from_ - std::min(from_, size_));
  kept_.append(piece.substr(early, kPreviewBytes - kept_.size()));
  size_ += piece.size();
}

std::string Preview::Finish() const {
  if (size_ <= kPreviewBytes) return head_;
  const std::string_view started = WithoutCutStart(kept_);
  const std::string_view shown = WithoutCutEnd(started);
  const size_t before = std::min(from_, size_) + kept_.size() - started.size();
  return Omission(before).append(shown) + Omission(size_ - before - shown.size());
}

std::string PreviewOf(std::string_view line, size_t focus) {
  Preview preview(focus < line.size() ? focus : 0);
  preview.Append(line);
  return preview.Finish();
}

}  // namespace splox::jail

#include "jail/init/capture.h"

#include <algorithm>
#include <bit>

namespace splox::jail {
namespace {

constexpr size_t kMostContinuationBytes = 3;

bool IsContinuation(char byte) { return (byte & 0xc0) == 0x80; }

std::string_view Last(std::string_view bytes, size_t count) {
  return bytes.substr(bytes.size() - std::min(bytes.size(), count));
}

}  // namespace

std::string_view WithoutCutEnd(std::string_view text) {
  for (size_t back = 1; back <= std::min(text.size(), kMostContinuationBytes); ++back) {
    const char byte = text[text.size() - back];
    if (IsContinuation(byte)) continue;
    const size_t length = std::countl_one(static_cast<unsigned char>(byte));
    return length > back ? text.substr(0, text.size() - back) : text;
  }
  return text;
}

std::string_view WithoutCutStart(std::string_view text) {
  size_t cut = 0;
  while (cut < std::min(text.size(), kMostContinuationBytes) && IsContinuation(text[cut])) ++cut;
  return text.substr(cut);
}

std::string WithoutNuls(std::string_view bytes) {
  std::string text;
  for (size_t nul; (nul = bytes.find('\0')) != std::string_view::npos;) {
    text.append(bytes.substr(0, nul)).append("\ufffd");
    bytes.remove_prefix(nul + 1);
  }
  return std::move(text.append(bytes));
}

void Capture::Append(std::string_view bytes) {
  total_ += bytes.size();
  const std::string_view first = bytes.substr(0, half_ - head_.size());
  head_.append(first);
  if (tail_.size() > 2 * half_) tail_.erase(0, tail_.size() - half_);
  tail_.append(Last(bytes.substr(first.size()), half_));
}

Capture::Result Capture::Finish() const {
  std::string_view head = head_;
  std::string_view tail = Last(tail_, half_);
  if (head.size() + tail.size() < total_) {
    head = WithoutCutEnd(head);
    tail = WithoutCutStart(tail);
  }
  Result result{.omitted_bytes = total_ - head.size() - tail.size()};
  result.text = WithoutNuls(head);
  if (result.omitted_bytes > 0) {
    result.text += "\n[... " + std::to_string(result.omitted_bytes) +
                   " bytes omitted; redirect the output to a file to read all of it ...]\n";
  }
  result.text += WithoutNuls(tail);
  return result;
}

}  // namespace splox::jail

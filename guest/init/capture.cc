#include "guest/init/capture.h"

#include <algorithm>

namespace splox::jail {
namespace {

std::string_view Last(std::string_view bytes, size_t count) {
  return bytes.substr(bytes.size() - std::min(bytes.size(), count));
}

}  // namespace

void Capture::Append(std::string_view bytes) {
  total_ += bytes.size();
  const std::string_view first = bytes.substr(0, half_ - head_.size());
  head_.append(first);
  if (tail_.size() > 2 * half_) tail_.erase(0, tail_.size() - half_);
  tail_.append(Last(bytes.substr(first.size()), half_));
}

std::string Capture::Latest(size_t count) const {
  const std::string_view tail = Last(tail_, count);
  return std::string(Last(head_, count - tail.size())).append(tail);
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

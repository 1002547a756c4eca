#include "guest/sessions/backlog.h"

#include <algorithm>

#include "base/text.h"

namespace splox::jail {

void Backlog::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t at = total_ % kept_bytes_;
    const std::string_view part = bytes.substr(0, kept_bytes_ - at);
    ring_.replace(at, part.size(), part);
    total_ += part.size();
    bytes.remove_prefix(part.size());
  }
}

std::string Backlog::Copy(uint64_t offset, size_t most_bytes) const {
  const size_t size = std::min<uint64_t>(most_bytes, total_ - offset);
  std::string bytes = ring_.substr(offset % kept_bytes_, size);
  bytes.append(ring_, 0, size - bytes.size());
  return bytes;
}

Backlog::Piece Backlog::Read(uint64_t offset, size_t most_bytes, bool more_may_come) const {
  offset = std::clamp(offset, total_ - ring_.size(), total_);
  if (offset > 0) {
    const std::string start = Copy(offset, 4);
    offset += start.size() - WithoutCutStart(start).size();
  }
  std::string piece = Copy(offset, most_bytes);
  if (more_may_come || offset + piece.size() < total_) piece.resize(WithoutCutEnd(piece).size());
  return {offset, std::move(piece)};
}

}  // namespace splox::jail

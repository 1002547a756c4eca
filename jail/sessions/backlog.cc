#include "jail/sessions/backlog.h"

#include <algorithm>

#include "jail/text.h"

namespace splox::jail {

void Backlog::Append(std::string_view bytes) {
  bytes_.append(bytes);
  if (bytes_.size() <= kept_bytes_ + kept_bytes_ / 2) return;
  const size_t excess = bytes_.size() - kept_bytes_;
  bytes_.erase(0, excess);
  dropped_ += excess;
}

Backlog::Piece Backlog::Read(uint64_t offset, size_t most_bytes, bool more_may_come) const {
  offset = std::clamp(offset, dropped_, total());
  std::string_view rest = std::string_view(bytes_).substr(offset - dropped_);
  if (offset > 0) rest = WithoutCutStart(rest);
  const std::string_view piece = rest.substr(0, most_bytes);
  const bool is_end = piece.size() == rest.size() && !more_may_come;
  return {total() - rest.size(), is_end ? piece : WithoutCutEnd(piece)};
}

}  // namespace splox::jail

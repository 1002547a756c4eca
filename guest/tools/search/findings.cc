#include "guest/tools/search/findings.h"

#include <algorithm>

namespace splox::jail {
namespace {

// A result may be as large as its limit suggests, within these bounds.
constexpr size_t kBytesPerMatch = 256;
constexpr size_t kLeastBytes = 128 << 10;
constexpr size_t kMostBytes = 4 << 20;

size_t Bytes(const Findings::Place& place, const Findings::Line& line) {
  constexpr size_t kPunctuation = 24;
  return place.first.size() + line.text.size() + kPunctuation;
}

}  // namespace

Findings::Findings(uint64_t limit)
    : limit_(limit),
      most_bytes_(
          std::max(kLeastBytes, std::min(limit, kMostBytes / kBytesPerMatch) * kBytesPerMatch)) {}

void Findings::Add(Place place, Line line) {
  if (first_dropped_ && place >= *first_dropped_) {
    truncated_ |= line.is_match;
    return;
  }
  matches_ += line.is_match;
  bytes_ += Bytes(place, line);
  kept_.emplace(std::move(place), std::move(line));
  while (matches_ > limit_ || bytes_ > most_bytes_) {
    const auto last = kept_.extract(std::prev(kept_.end()));
    matches_ -= last.mapped().is_match;
    bytes_ -= Bytes(last.key(), last.mapped());
    truncated_ |= last.mapped().is_match;
    first_dropped_ = std::move(last.key());
  }
}

std::string Findings::Message(const std::string& note) const {
  if (!truncated_) return note;
  const bool can_grow = matches_ == limit_ || most_bytes_ < kMostBytes;
  return "These are the first " + std::to_string(matches_) +
         ", in order of path. For the rest, narrow the path or the pattern" +
         (can_grow ? ", or raise limit." : ".") + (note.empty() ? "" : " ") + note;
}

}  // namespace splox::jail

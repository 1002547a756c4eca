#include "guest/tools/files/mismatch.h"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>

#include "guest/tools/files/lines.h"

namespace splox::jail {
namespace {

constexpr size_t kComparedBytes = 4096;
constexpr size_t kMostListedLines = 40;
constexpr size_t kMostListedMatches = 20;
constexpr int kHashBits = 18;

// Visits the hash and the place of every run of three characters, whatever their case and the
// white space between them.
template <typename Visit>
void ForEachTrigram(std::string_view text, Visit visit) {
  uint32_t trigram = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const unsigned char byte = text[at];
    if (byte <= ' ') continue;
    trigram = (trigram << 8 | byte | 0x20) & 0xffffff;
    if (trigram > 0xffff) visit(trigram * 2654435761U >> (32 - kHashBits), at);
  }
}

// Slides a window as long as `old` over the text, to where they share the most trigrams. That takes
// linear time, which an edit distance would not.
std::optional<Span> FindNearest(std::string_view text, std::string_view old) {
  std::vector<int16_t> lacking(1 << kHashBits);
  size_t width = 0;
  ForEachTrigram(old.substr(0, kComparedBytes), [&](uint32_t hash, size_t) {
    ++lacking[hash];
    ++width;
  });
  std::deque<std::pair<uint32_t, size_t>> window;
  std::optional<Span> nearest;
  size_t shared = 0, most_shared = width / 4;
  ForEachTrigram(text, [&](uint32_t hash, size_t at) {
    window.emplace_back(hash, at);
    if (lacking[hash]-- > 0) ++shared;
    // The window also drops leading trigrams that it has more of than `old` does.
    while (!window.empty() && (window.size() > width || lacking[window.front().first] < 0)) {
      if (++lacking[window.front().first] > 0) --shared;
      window.pop_front();
    }
    if (shared <= most_shared) return;
    most_shared = shared;
    nearest = {window.front().second, at + 1};
  });
  return nearest;
}

std::string NumberedLine(std::string_view text, size_t number, size_t focus) {
  const size_t start = LineStart(text, focus);
  std::string_view line = text.substr(start, text.find('\n', start) - start);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return "\nline " + std::to_string(number) + ": " + PreviewOf(line, focus - start);
}

}  // namespace

std::string DescribeNearest(std::string_view text, std::string_view old) {
  const std::optional<Span> nearest = FindNearest(text, old);
  if (!nearest) return "Nothing in the file is close to it. Read the file again.";
  std::string message = "Copy it exactly, white space included, from the nearest match:";
  // Shows one more line on either side, since the window ends where the similarity does.
  const size_t first = LineStart(text, nearest->begin);
  const size_t end = NextLine(text, NextLine(text, nearest->end - 1));
  size_t at = first == 0 ? 0 : LineStart(text, first - 1);
  size_t number = 1 + CountNewlines(text.substr(0, at));
  for (size_t listed = 0; at < end; at = NextLine(text, at), ++number) {
    if (++listed > kMostListedLines) {
      return message +
             "\n[... read on with compute_read_file, start_line=" + std::to_string(number) +
             " ...]";
    }
    message += NumberedLine(text, number, at == first ? nearest->begin : at);
  }
  return message;
}

std::string DescribeMatches(std::string_view text, const std::vector<Span>& matches) {
  std::string message;
  size_t number = 1, counted = 0;
  for (size_t i = 0; i < std::min(matches.size(), kMostListedMatches); ++i) {
    number += CountNewlines(text.substr(counted, matches[i].begin - counted));
    counted = matches[i].begin;
    message += NumberedLine(text, number, counted);
  }
  if (matches.size() > kMostListedMatches) message += "\n[... compute_grep finds the rest ...]";
  return message;
}

}  // namespace splox::jail

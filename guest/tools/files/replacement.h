// Finding and replacing text in a file whose lines may end in LF, CRLF or both.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace splox::jail {

inline constexpr size_t kMostMatches = 1'000'000;
inline constexpr size_t kMostEditedBytes = 64 << 20;

struct Span {
  size_t begin;
  size_t end;
};

struct Change {
  Span before;
  Span after;
};

struct Edited {
  std::string text;
  std::vector<Change> changes;
};

// An LF in `old` also matches CRLF, unless `old` has a CR of its own. Matches that overlap are left
// out, except with `overlapping`. It stops at one more than `most`.
std::vector<Span> FindMatches(std::string_view text, std::string_view old, size_t most,
                              bool overlapping = false);

// Unless `old` has a CR, each LF of `replacement` becomes the line end that was in use there.
Edited Replace(std::string_view text, const std::vector<Span>& matches, std::string_view old,
               std::string_view replacement);

}  // namespace splox::jail

// Finds the lines that a model meant when it has not copied them exactly.
#pragma once

#include <span>

#include "guest/tools/files/replacement.h"

namespace splox::jail {

struct SplitLine {
  std::string_view whole;   // Without `end`.
  std::string_view indent;  // Empty on a blank line.
  std::string_view body;    // Without the white space around it.
  std::string_view end;     // LF, CRLF, or nothing at the end of the text.
};

// After a final line end comes one more line, which is empty.
std::vector<SplitLine> SplitLines(std::string_view text);

struct LooseMatches {
  // Each covers as many whole lines as were asked for, including the last line end.
  std::vector<Span> places;
  bool by_anchors = false;
};

// Finds the places whose lines have the same bodies as `wanted`. If there are none, it matches by
// anchors: the first and last lines must have the same bodies, and each line in between must be
// similar to the wanted one. It gives up, and returns no place, on a text so repetitive that the
// search would take long.
LooseMatches FindLoosely(std::string_view text, std::span<const SplitLine> wanted);

}  // namespace splox::jail

// The edit that compute_edit falls back on when `old_string` is not in the file exactly.
#pragma once

#include <optional>

#include "guest/tools/files/replacement.h"

namespace splox::jail {

// Which differences were ignored in order to find a match.
struct Leniency {
  const char* name;
  const char* overlooked;  // In the message, this follows the words "except for".
};

struct LooseEdit {
  std::vector<Span> places;  // Where it matched.
  const Leniency* leniency = nullptr;
  // Empty unless there is exactly one place, and it is clear how the file would indent the new
  // lines.
  std::optional<Edited> edited;
};

// Changes only the lines in which `replacement` differs from `old`. They get the file's indentation
// and line ends, and the others stay as the file has them.
LooseEdit EditLoosely(std::string_view text, std::string_view old, std::string_view replacement);

}  // namespace splox::jail

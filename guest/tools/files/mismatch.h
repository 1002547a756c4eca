// What a model needs to know to repair an edit that did not match exactly once.
#pragma once

#include "guest/tools/files/replacement.h"

namespace splox::jail {

// Returns the numbered lines of the passage that is most like `old`, or a sentence saying that
// nothing is close.
std::string DescribeNearest(std::string_view text, std::string_view old);

// The numbered line of each of the first matches.
std::string DescribeMatches(std::string_view text, const std::vector<Span>& matches);

}  // namespace splox::jail

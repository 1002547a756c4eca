// Shows what a call of compute_edit or compute_write_file has changed, as a diff.
#pragma once

#include <string>

#include "cli/json_line.h"

namespace splox::cli {

// `call` is an element of an assistant message's "calls", and `result` is what it returned. The
// diff is escaped, and cut if it is long. It is empty for a call of another tool.
std::string DiffOfCall(const Json& call, const Json& result);

// Colours the lines of an escaped unified diff, of which the first two are its header.
std::string ColouredDiff(std::string_view patch);

}  // namespace splox::cli

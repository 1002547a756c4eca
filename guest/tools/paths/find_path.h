// Finds the file that a caller means by a path, although a model cannot see every difference
// between two names, nor type every byte. spelling.h says which names look alike.
#pragma once

#include <string>

#include "guest/tools/call.h"

namespace splox::jail {

enum class PathUse { kRead, kEdit, kWrite };

// Returns the absolute path that the call's argument "path" means. In each of its names:
// - A spelled name means exactly those bytes.
// - A name that does not exist means the one name that looks like it, and the call's result says
//   so. For kWrite it is refused, since the caller may want either that file or a new one.
// - For kEdit and kWrite, a name that exists is refused if another looks like it.
// A refusal gives the spelled names to choose from.
std::string FindPath(Call& call, PathUse use);

}  // namespace splox::jail

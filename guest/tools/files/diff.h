#pragma once

#include "guest/tools/files/replacement.h"

namespace splox::jail {

// As `diff -u` gives it, except that long lines and a long diff are cut, and say so.
std::string UnifiedDiff(const std::string& name, std::string_view before, const Edited& edited);

}  // namespace splox::jail

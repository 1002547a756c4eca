// Makes the diff that compute_edit returns.
#pragma once

#include "guest/tools/files/replacement.h"

namespace splox::jail {

// The format is that of `diff -u`, except that long lines and a long diff are cut, with a mark at
// each cut.
std::string UnifiedDiff(const std::string& name, std::string_view before, const Edited& edited);

}  // namespace splox::jail

// Tells the supervisor which programs a sandbox has, so that it offers only tools that can work.
#pragma once

#include "guest/tools/call.h"

namespace splox::jail {

// Returns those of the argument "names" that are programs on the call's PATH.
Result FindPrograms(Call& call);

}  // namespace splox::jail

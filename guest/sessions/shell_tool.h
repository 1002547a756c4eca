#pragma once

#include "guest/tools/call.h"

namespace splox::jail {

// compute_shell: a terminal with `op`, and a persistent shell without.
ToolAnswer CallShell(Call& call);

}  // namespace splox::jail

// The worker's side of compute_shell.
#pragma once

#include "guest/tools/call.h"

namespace splox::jail {

// A call with `op` goes to a terminal, and one without goes to a persistent shell.
ToolAnswer CallShell(Call& call);

}  // namespace splox::jail

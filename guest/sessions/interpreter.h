// The session (see registry.h) that keeps a persistent shell or a Python context.
#pragma once

#include "guest/sessions/dialects.h"

namespace splox::jail {

// Runs a call of compute_shell or compute_python. Calls to the same interpreter run one at a time.
ToolAnswer CallInterpreter(Call& call, const Dialect& dialect);

}  // namespace splox::jail

#pragma once

#include "guest/sessions/dialects.h"

namespace splox::jail {

// compute_shell or compute_python. Calls to one interpreter take turns.
ToolAnswer CallInterpreter(Call& call, const Dialect& dialect);

}  // namespace splox::jail

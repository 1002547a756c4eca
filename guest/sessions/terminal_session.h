// The session (see registry.h) that keeps one terminal of compute_shell.
#pragma once

#include "guest/sessions/registry.h"

namespace splox::jail {

// The session's first call is the one that opens the terminal.
void ServeTerminal(Session& session);

}  // namespace splox::jail

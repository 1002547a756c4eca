#pragma once

#include "guest/sessions/registry.h"

namespace splox::jail {

// The process that keeps one terminal of compute_shell. Its first call is the one that opens it.
void ServeTerminal(Session& session);

}  // namespace splox::jail

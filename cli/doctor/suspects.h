// Looks for the reason why this host cannot build sandboxes.
#pragma once

#include "cli/doctor/finding.h"

namespace splox::cli::doctor {

// Returns the host's settings that can keep the caller's node from building sandboxes. Some are
// harmless if the right exception is configured, so call this only after a sandbox could not be
// built.
Findings FindSuspects();

}  // namespace splox::cli::doctor

#pragma once

#include "cli/doctor/finding.h"

namespace splox::cli::doctor {

// The settings of this host that keep a node of the caller's from building sandboxes. Some are
// harmless with the right exception, so ask only after one could not be built.
Findings FindSuspects();

}  // namespace splox::cli::doctor

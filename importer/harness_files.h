#pragma once

#include "importer/plan.h"

namespace splox::importer {

// All but the README. It renames the sub-agents that could not be tools, and notes that.
Files HarnessFiles(Plan& plan);

}  // namespace splox::importer

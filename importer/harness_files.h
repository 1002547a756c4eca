// Generates the files of a harness from a Plan.
#pragma once

#include "importer/plan.h"

namespace splox::importer {

// Returns every file except the README. Sub-agents whose names are not valid for tools are renamed,
// with a note in the plan.
Files HarnessFiles(Plan& plan);

}  // namespace splox::importer

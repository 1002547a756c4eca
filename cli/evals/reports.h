// Formats the report of `harness eval` as a table or as JUnit XML. `report` is what the tool
// harness_eval returns.
#pragma once

#include "cli/json_line.h"

namespace splox::cli {

std::string EvalTable(const Json& report);
std::string EvalJunit(const Json& report);

}  // namespace splox::cli

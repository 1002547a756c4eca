#pragma once

#include "supervisor/cli/command.h"

namespace splox::cli {

// Becomes splox-client, which reads the same command line again.
int HandOver(const Arguments& arguments);

}  // namespace splox::cli

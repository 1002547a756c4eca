// Replaces splox-node with a helper program, for the commands that splox-node does not run itself.
#pragma once

#include "cli/command.h"

namespace splox::cli {

// Executes `program`, which lies beside our own executable, with the same command line.
[[noreturn]] void HandOverTo(const char* program);

// Hands over to splox-client.
int HandOver(const Arguments& arguments);

}  // namespace splox::cli

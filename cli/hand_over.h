#pragma once

#include "cli/command.h"

namespace splox::cli {

// Becomes that program of ours, which reads the same command line again.
[[noreturn]] void HandOverTo(const char* program);

// To splox-client.
int HandOver(const Arguments& arguments);

}  // namespace splox::cli

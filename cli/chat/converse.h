#pragma once

#include "cli/command.h"

namespace splox::cli {

// The command `chat`.
int Converse(const Arguments& arguments);

}  // namespace splox::cli

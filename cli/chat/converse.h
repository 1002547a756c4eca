// The command `chat`, which holds a conversation with an agent.
#pragma once

#include "cli/command.h"

namespace splox::cli {

int Converse(const Arguments& arguments);

}  // namespace splox::cli

// Generates the man page from the command table.
#pragma once

#include <string>

namespace splox::cli::manual {

// The sections of splox-node.1 on options and commands, in roff.
std::string ManSections();

}  // namespace splox::cli::manual

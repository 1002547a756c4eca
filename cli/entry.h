// The main function that the CLI's programs share.
#pragma once

#include <span>

#include "cli/command.h"

namespace splox::cli {

// Runs the command that argv names, reports its failure, and exits.
[[noreturn]] void Main(std::span<const Command* const> commands, int argc, char** argv,
                       const Dialer* dialer = nullptr);

}  // namespace splox::cli

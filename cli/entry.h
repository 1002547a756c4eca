#pragma once

#include <span>

#include "cli/command.h"

namespace splox::cli {

// A program's whole life: runs the command that argv names, reports its failure, and exits.
[[noreturn]] void Main(std::span<const Command* const> commands, int argc, char** argv,
                       const Dialer* dialer = nullptr);

}  // namespace splox::cli

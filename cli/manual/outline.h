// The CLI's command table, as the man page and the completions read it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"

namespace splox::cli::manual {

// The program's own heading, then every heading and command in the order of the help.
std::vector<const Command*> Outline();

// What the word after a heading may name. Empty for a command.
std::vector<const Command*> Members(const Command& heading);
std::string LastWord(const Command& command);

// Those with a dash, the common ones included, and those without.
std::vector<Option> NamedOptions(const Command& command);
std::vector<Option> Positionals(const Command& command);

bool IsPositional(const Option& option);

// What a shell can offer for its value: "sandbox", "directory", "file" or "text". Or "flag".
std::string ValueKind(const Command& command, const Option& option);

}  // namespace splox::cli::manual
